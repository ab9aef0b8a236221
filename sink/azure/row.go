package azure

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

// The limits of the Logs Ingestion API, before compression.
const (
	maxRequestBytes = 1_000_000
	maxRowBytes     = 64_000 // a field is cut at 64 KB
)

// A row's fields are the table's columns, which users' stored data and queries depend on.
type row struct {
	TimeGenerated time.Time
	Fleet         string
	Instance      string
	Name          string
	Labels        string
	Statistic     core.Statistic
	Value         float64
	StartTime     time.Time `json:",omitzero"`
	Count         *uint64   `json:",omitempty"`
	Bounds        []float64 `json:",omitempty"`
	Counts        []uint64  `json:",omitempty"`
}

func encodeRow(snapshot core.Snapshot, stamp time.Time, point core.Point) (encoded []byte, id string, err error) {
	r := row{
		TimeGenerated: stamp, Fleet: snapshot.Fleet, Instance: snapshot.Instance,
		Name: point.Name, Labels: delivery.Canonical(point.Labels), Statistic: point.Statistic, Value: point.Value,
	}
	if point.Kind != core.Gauge {
		r.StartTime = snapshot.Start.UTC().Truncate(time.Millisecond)
	}
	if d := point.Distribution; point.Kind == core.Histogram {
		r.Value, r.Count, r.Bounds, r.Counts = d.Sum, &d.Count, d.Bounds, d.Counts
	}
	encoded, err = json.Marshal(r)
	if err == nil && len(encoded) > maxRowBytes {
		err = errors.New("its row is over 64 KB: use fewer or shorter labels")
	}
	return encoded, r.Name + "{" + r.Labels, err
}
