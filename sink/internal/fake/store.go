package fake

import (
	"maps"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// Store keeps series by fleet and name. The zero value is empty.
type Store struct {
	all    []*Series
	byID   map[seriesID]*Series
	byName map[[2]string][]*Series
}

// Identity is what makes a series one series.
type Identity struct {
	Fleet, Instance, Name string
	Labels                map[string]string
	// Variant holds whatever else the service tells series apart by.
	Variant string
}

type seriesID struct{ fleet, instance, name, labels, variant string }

// Series holds samples in order of time.
type Series struct {
	Identity
	Samples []Sample
}

// Sample has times in Unix nanoseconds, which keeps a day of a large fleet small and free of pointers.
type Sample struct {
	Time, Readable, Start int64
	Value, Count          float64
	Min, Max              float64
	Histogram             bool
}

func (i Identity) id() seriesID {
	var labels []byte
	if len(i.Labels) > 0 {
		for _, key := range slices.Sorted(maps.Keys(i.Labels)) {
			labels = strconv.AppendQuote(strconv.AppendQuote(labels, key), i.Labels[key])
		}
	}
	return seriesID{i.Fleet, i.Instance, i.Name, string(labels), i.Variant}
}

// Series finds or makes a series. One without samples does not show.
func (s *Store) Series(identity Identity) *Series {
	id := identity.id()
	if s.byID[id] == nil {
		if s.byID == nil {
			s.byID, s.byName = map[seriesID]*Series{}, map[[2]string][]*Series{}
		}
		series, name := &Series{Identity: identity}, [2]string{id.fleet, id.name}
		s.byID[id], s.all, s.byName[name] = series, append(s.all, series), append(s.byName[name], series)
	}
	return s.byID[id]
}

// Named lists a fleet's series of one name.
func (s *Store) Named(fleet, name string) []*Series { return s.byName[[2]string{fleet, name}] }

// forget drops the samples stamped up to a time, and the series that have no others.
func (s *Store) forget(until time.Time) {
	for _, series := range s.all {
		series.Samples = slices.Delete(series.Samples, 0, series.after(until.UnixNano()))
	}
	empty := func(series *Series) bool { return len(series.Samples) == 0 }
	s.all = slices.DeleteFunc(s.all, empty)
	maps.DeleteFunc(s.byID, func(_ seriesID, series *Series) bool { return empty(series) })
	for name, named := range s.byName {
		s.byName[name] = slices.DeleteFunc(named, empty)
	}
}

// export copies the samples that pick gives of each series, and leaves out a series with none.
func export(stored []*Series, pick func(*Series) []Sample) (all []sinktest.Series) {
	for _, series := range stored {
		var samples []sinktest.Sample
		for _, sample := range pick(series) {
			samples = append(samples, sinktest.Sample{Time: time.Unix(0, sample.Time).UTC(), Value: sample.Value, Count: sample.Count})
		}
		if len(samples) > 0 {
			all = append(all, sinktest.Series{
				Fleet: series.Fleet, Instance: series.Instance, Name: series.Name, Labels: maps.Clone(series.Labels), Samples: samples,
			})
		}
	}
	return all
}

// Add stores a sample, after any others of the same time.
func (s *Series) Add(sample Sample) {
	s.Samples = slices.Insert(s.Samples, s.after(sample.Time), sample)
}

// Between returns the samples after from and up to until, readable or not.
func (s *Series) Between(from, until time.Time) []Sample {
	first := 0
	if !from.IsZero() {
		first = s.after(from.UnixNano())
	}
	return s.Samples[first:max(first, s.after(until.UnixNano()))]
}

func (s *Series) after(nanos int64) int {
	if n := len(s.Samples); n == 0 || s.Samples[n-1].Time <= nanos {
		return n
	}
	return sort.Search(len(s.Samples), func(i int) bool { return s.Samples[i].Time > nanos })
}

// Newest returns the last sample after from and up to at that is readable by then.
func (s *Series) Newest(from, at time.Time) (Sample, bool) {
	for _, sample := range slices.Backward(s.Between(from, at)) {
		if sample.Readable <= at.UnixNano() {
			return sample, true
		}
	}
	return Sample{}, false
}

// CombineNewest takes each series' newest sample after from, and then their maximum or sum.
func CombineNewest(all []*Series, labels map[string]string, statistic core.Statistic, from, at time.Time) (result float64, found bool) {
	for _, series := range all {
		sample, ok := series.Newest(from, at)
		if !ok || !maps.Equal(series.Labels, labels) {
			continue
		}
		if found && statistic == core.Maximum {
			result = max(result, sample.Value)
		} else {
			result += sample.Value
		}
		found = true
	}
	return result, found
}

// Growth adds up how much cumulative series grew after from and up to at.
// Each start time begins a count of its own.
func Growth(all []*Series, from, at time.Time) (growth float64) {
	for _, series := range all {
		samples := series.Between(from, at)
		if len(samples) == 0 {
			continue
		}
		highest := map[int64]float64{}
		if before := series.Between(time.Time{}, from); !from.IsZero() && len(before) > 0 {
			highest[before[len(before)-1].Start] = before[len(before)-1].Events()
		}
		for _, sample := range samples {
			if events := sample.Events(); sample.Readable <= at.UnixNano() && events > highest[sample.Start] {
				growth += events - highest[sample.Start]
				highest[sample.Start] = events
			}
		}
	}
	return growth
}

// Events is a counter's value or a histogram's count.
func (s Sample) Events() float64 {
	if s.Histogram {
		return s.Count
	}
	return s.Value
}

// LabelMap returns labels as a map.
func LabelMap(labels []core.Label) map[string]string {
	m := make(map[string]string, len(labels))
	for _, label := range labels {
		m[label.Key] = label.Value
	}
	return m
}
