package simreport

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/page"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

const (
	ranName  = "the fleet that ran"
	ownName  = "scalesignal"
	notShown = "not shown"
)

// replayRows has a row for each fleet, after the headings.
func (r Report) replayRows() [][]string {
	rows := [][]string{{"", "instance-minutes", "mean size", "peak size", "p95 wait", "jobs late", "interrupted"}}
	add := func(name string, minutes *float64, peak *int, wait *float64, rest ...string) {
		row := append([]string{name, notShown, notShown, notShown, notShown}, rest...)
		dollars := notShown
		if minutes != nil {
			row[1], row[2], row[3] = fmt.Sprintf("%.0f", *minutes), fmt.Sprintf("%.1f", *minutes/r.Minutes), fmt.Sprint(*peak)
			dollars = fmt.Sprintf("$%.2f", r.Dollars(*minutes/r.Minutes))
		}
		if wait != nil {
			row[4] = fmt.Sprintf("%.0f s", *wait)
		}
		if r.InstanceHourPrice > 0 {
			row = append(row, dollars)
		}
		rows = append(rows, row)
	}
	modelled := func(name string, m simulate.Result) {
		add(name, &m.InstanceMinutes, &m.PeakInstances, &m.P95WaitSeconds, fmt.Sprintf("%.1f%%", 100*m.LateShare), fmt.Sprint(m.JobsInterrupted))
	}
	if r.InstanceHourPrice > 0 {
		rows[0] = append(rows[0], "a month")
	}
	ran := r.Replay.Ran
	add(ranName, ran.InstanceMinutes, ran.PeakInstances, ran.P95WaitSeconds, "-", "-")
	modelled(ownName, r.Result)
	if r.LessFavourable != nil {
		modelled("  less favourable", r.LessFavourable.Result)
	}
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		modelled(peerName(peer), *r.Peers[peer])
	}
	return rows
}

// replayNotes begins with how the bills compare. It is nil for what is no replay.
func (r Report) replayNotes() []string {
	if r.Replay == nil {
		return nil
	}
	var comparisons []string
	compare := func(name string, minutes float64) {
		switch percent := math.Round(100 * (r.InstanceMinutes/minutes - 1)); {
		case minutes == 0:
		case percent < 0:
			comparisons = append(comparisons, fmt.Sprintf("%.0f%% less than %s", -percent, name))
		case percent > 0:
			comparisons = append(comparisons, fmt.Sprintf("%.0f%% more than %s", percent, name))
		default:
			comparisons = append(comparisons, "as much as "+name)
		}
	}
	if minutes := r.Replay.Ran.InstanceMinutes; minutes != nil {
		compare(ranName, *minutes)
	}
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		compare(peerName(peer), r.Peers[peer].InstanceMinutes)
	}
	var notes []string
	if comparisons != nil {
		notes = append(notes, fmt.Sprintf("%s would have cost %s.", ownName, strings.Join(comparisons, ", and ")))
	}
	if wait := r.Replay.Ran.P95WaitSeconds; wait != nil && r.TargetWaitSeconds > 0 && *wait > r.TargetWaitSeconds {
		notes = append(notes, "The fleet that ran missed the target.")
	}
	if 20*r.JobsNotStarted > r.Jobs {
		notes = append(notes, fmt.Sprintf("%d jobs were still queued at the end, so the waits would have been longer.", r.JobsNotStarted))
	}
	if r.Replay.Ran.InstanceMinutes == nil {
		notes = append(notes, "This store does not count workers, so compare the mean size with your own fleet's.")
	}
	return append(notes, r.Replay.Notes...)
}

func (r Report) replayCharts() []page.Chart {
	span, moments := r.Replay.Length(), r.Replay.Moments
	workers, sizes, oldest, target := page.NewSeries(span), page.NewSeries(span), page.NewSeries(span), page.NewSeries(span)
	for i, m := range moments[:len(moments)-1] {
		lasts := moments[i+1].At - m.At
		if m.Workers >= 0 {
			workers.Add(m.At, lasts, float64(m.Workers))
		}
		if m.Size >= 0 {
			sizes.Add(m.At, lasts, float64(m.Size))
		}
		if !r.Replay.Store.NoAges {
			oldest.Add(m.At, lasts, m.Oldest)
		}
	}
	if r.TargetWaitSeconds > 0 {
		target.Add(0, span, r.TargetWaitSeconds)
	}
	main := r.Plots.Main
	instances := []page.Line{
		{Name: ownName, Class: "capacity", Series: main.instances}, {Name: ranName, Class: "ran", Series: workers},
		{Name: "asked for at the time", Class: "capacity worse", Series: sizes},
	}
	waits := []page.Line{
		{Name: ownName, Class: "capacity", Series: main.wait}, {Name: ranName, Class: "ran", Series: oldest}, {Name: "target", Class: "target", Series: target},
	}
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		instances = append(instances, page.Line{Name: peerName(peer), Class: string(peer), Series: r.Plots.Peers[peer].instances})
		waits = append(waits, page.Line{Name: peerName(peer), Class: string(peer), Series: r.Plots.Peers[peer].wait})
	}
	return []page.Chart{page.NewChart("Instances", time.Time{}, instances...), page.NewChart("Longest wait, in seconds", time.Time{}, waits...)}
}
