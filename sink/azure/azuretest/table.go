package azuretest

import (
	"encoding/json"
	"time"

	"github.com/scalesignal/scalesignal/sink/internal/delivery"
	"github.com/scalesignal/scalesignal/sink/internal/fake"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const maxFieldBytes = 64 << 10

func (s *Server) ingest(body []byte) error {
	var document any
	if err := json.Unmarshal(body, &document); err != nil {
		return err
	}
	now, readable := s.cloud.Config.Now(), s.cloud.Readable()
	s.cloud.With(func(store *fake.Store, traffic *sinktest.Traffic) {
		rows, ok := document.([]any)
		if !ok {
			s.dropped["a body that is not an array"] = true
		}
		for _, item := range rows {
			fields, ok := item.(map[string]any)
			if !ok {
				s.dropped["a row that is not an object"] = true
				continue
			}
			identity, sample := s.read(fields, now, traffic)
			sample.Readable = readable
			store.Series(identity).Add(sample)
		}
	})
	return nil
}

// read fits a row to the table, and bills it roughly as its values' text.
func (s *Server) read(fields map[string]any, now time.Time, traffic *sinktest.Traffic) (identity fake.Identity, sample fake.Sample) {
	stamp, labels := now, ""
	sample.Count = 1
	for column, value := range fields {
		s.columns[column] = true
		var fits bool
		switch column {
		case "TimeGenerated":
			var given time.Time
			if given, fits = timeOf(value); fits && given.After(now.Add(-48*time.Hour)) && given.Before(now.Add(24*time.Hour)) {
				stamp = given
			}
		case "StartTime":
			var start time.Time
			start, fits = timeOf(value)
			sample.Start = start.UnixNano()
		case "Fleet":
			identity.Fleet, fits = textOf(value)
		case "Instance":
			identity.Instance, fits = textOf(value)
		case "Name":
			identity.Name, fits = textOf(value)
		case "Labels":
			labels, fits = textOf(value)
		case "Statistic":
			_, fits = textOf(value)
		case "Value":
			sample.Value, fits = value.(float64)
		case "Count":
			sample.Count, fits = value.(float64)
			sample.Histogram = fits
		case "Bounds", "Counts":
			fits = true
		}
		if fits {
			traffic.BilledBytes += textSize(value)
		} else {
			s.dropped["column "+column] = true
		}
	}
	identity.Labels, sample.Time = labelsColumn(labels), stamp.UnixNano()
	return identity, sample
}

func textOf(value any) (string, bool) {
	text, ok := value.(string)
	return text[:min(len(text), maxFieldBytes)], ok
}

func timeOf(value any) (time.Time, bool) {
	text, _ := value.(string)
	t, err := time.Parse(time.RFC3339Nano, text)
	return t, err == nil
}

func textSize(value any) int {
	if text, ok := value.(string); ok {
		return len(text)
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return len(encoded)
}

func labelsColumn(text string) map[string]string {
	if text == "" {
		return nil
	}
	return map[string]string{"Labels": text}
}

func readGauge(store *fake.Store, q fake.Query) (float64, bool) {
	return fake.CombineNewest(store.Named(q.Fleet, q.Name), labelsColumn(delivery.Canonical(q.Labels)), q.Statistic, fake.LiveSince(store, q), q.At)
}

func readCount(store *fake.Store, fleet, name string, from, at time.Time) float64 {
	return fake.Growth(store.Named(fleet, name), from, at)
}
