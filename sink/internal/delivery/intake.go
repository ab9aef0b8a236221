package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/labeltext"
	"github.com/scalesignal/scalesignal/internal/logctx"
)

// Intake checks what a sink is given. It is not safe for concurrent use.
type Intake struct {
	sink            string
	own             *slog.Logger
	inherited       logctx.Log
	fleet, instance string
	warned          map[string]bool
}

// NewIntake logs to logger, or if that is nil, to the one in each push's context.
func NewIntake(sink string, logger *slog.Logger) *Intake {
	return &Intake{sink: sink, own: logger, warned: map[string]bool{}}
}

// Accept begins a push. It refuses a snapshot without an identity, and one from any sampler but the first.
func (in *Intake) Accept(ctx context.Context, snapshot core.Snapshot) error {
	switch {
	case !labeltext.IsPlain(snapshot.Fleet, labeltext.MaxBytes) || !labeltext.IsPlain(snapshot.Instance, labeltext.MaxBytes):
		return fmt.Errorf("the snapshot is of fleet %.100q, instance %.100q: name both in printable ASCII", snapshot.Fleet, snapshot.Instance)
	case in.fleet == "":
		in.fleet, in.instance = snapshot.Fleet, snapshot.Instance
	case in.fleet != snapshot.Fleet || in.instance != snapshot.Instance:
		return fmt.Errorf("this sink already serves instance %q of fleet %q: make a sink for each sampler", in.instance, in.fleet)
	}
	in.inherited = logctx.From(ctx)
	return nil
}

// An Item is a point in a service's own form.
type Item[T any] struct {
	Value  T
	id     string
	signal bool
}

// Values strips items of all else.
func Values[T any](items []Item[T]) []T {
	values := make([]T, len(items))
	for i, item := range items {
		values[i] = item.Value
	}
	return values
}

// Convert applies convert to each point that can be sent, and leaves out with a warning those that
// cannot. Convert also returns the identity of the series in the service, which must not repeat.
// The fleet's unlabelled gauges come first, so that Demand's terms share a request.
func Convert[T any](in *Intake, points []core.Point, convert func(core.Point) (T, string, error)) []Item[T] {
	converted := make([]Item[T], 0, len(points))
	seen := make(map[string]bool, len(points))
	for _, first := range []bool{true, false} {
		for _, point := range points {
			if isSignal(point) != first {
				continue
			}
			var item T
			var id string
			err := checkPoint(point)
			if err == nil {
				item, id, err = convert(point)
			}
			if err == nil && seen[id] {
				err = errors.New("the service cannot tell it from another series: rename the metric or its label keys")
			}
			if err != nil {
				in.WarnOnce("point_dropped", point.Name, "leaving out a point", "metric", point.Name, "error", err)
				continue
			}
			seen[id] = true
			converted = append(converted, Item[T]{item, id, first})
		}
	}
	return converted
}

// WarnOnce logs the first time it sees an event about a subject.
func (in *Intake) WarnOnce(event, subject, message string, args ...any) {
	if key := event + " " + subject; !in.warned[key] {
		in.warned[key] = true
		in.inherited.For(in.own).With("fleet", in.fleet, "sink", in.sink).Warn("scalesignal: "+message, append(args, "event", event)...)
	}
}

func isSignal(point core.Point) bool {
	return point.Kind == core.Gauge && len(point.Labels) == 0 &&
		(strings.HasPrefix(point.Name, "cluster.") || strings.HasPrefix(point.Name, "instance."))
}

func checkPoint(point core.Point) error {
	notFinite := func(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }
	d := point.Distribution
	switch {
	case !labeltext.IsPlain(point.Name, 255):
		return errors.New("its name is not 1 to 255 printable ASCII characters")
	case point.Kind != core.Gauge && point.Kind != core.Counter && point.Kind != core.Histogram:
		return fmt.Errorf("its kind is %q", point.Kind)
	case notFinite(point.Value), point.Kind == core.Counter && point.Value < 0:
		return fmt.Errorf("its value is %v", point.Value)
	case point.Kind != core.Histogram:
		return nil
	case d == nil || len(d.Counts) != len(d.Bounds)+1 || !slices.IsSorted(d.Bounds):
		return errors.New("its buckets do not match its bounds")
	case notFinite(d.Sum) || slices.ContainsFunc(d.Bounds, notFinite):
		return errors.New("its sum or a bound is not a finite number")
	}
	var total uint64
	for _, count := range d.Counts {
		total += count
	}
	if total != d.Count {
		return errors.New("its buckets do not add up to its count")
	}
	return nil
}

// Canonical spells labels, which are sorted, as in kind="email",queue="default".
// Different labels give different text.
func Canonical(labels []core.Label) string {
	var text []byte
	for i, label := range labels {
		if i > 0 {
			text = append(text, ',')
		}
		if strings.ContainsAny(label.Key, `=,"`) || !labeltext.IsPlain(label.Key, labeltext.MaxBytes) {
			text = strconv.AppendQuote(text, label.Key)
		} else {
			text = append(text, label.Key...)
		}
		text = strconv.AppendQuote(append(text, '='), label.Value)
	}
	return string(text)
}

// Batches splits items, in order, so that no batch weighs more than limit. Every item weighs at most that.
func Batches[T any](items []T, limit int, weigh func(T) int) (batches [][]T) {
	start, weight := 0, 0
	for i, item := range items {
		w := weigh(item)
		if weight+w > limit && i > start {
			batches, start, weight = append(batches, items[start:i]), i, 0
		}
		weight += w
	}
	if start < len(items) {
		batches = append(batches, items[start:])
	}
	return batches
}
