package simreport

import (
	_ "embed" // for the pages' bodies
	"io"
	"maps"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/page"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

//go:embed simulate.html
var simulateBody string

// A Plot gathers what a page draws of one run.
type Plot struct {
	at                                      time.Duration
	demand, busy, capacity, instances, wait *page.Series
}

// NewPlot takes the length of the run's measured part.
func NewPlot(span time.Duration) *Plot {
	series := func() *page.Series { return page.NewSeries(span) }
	return &Plot{demand: series(), busy: series(), capacity: series(), instances: series(), wait: series()}
}

// Add takes the run's next second.
func (p *Plot) Add(m simulate.Moment) {
	p.demand.Add(p.at, time.Second, float64(m.Demand))
	p.busy.Add(p.at, time.Second, float64(m.Busy))
	p.capacity.Add(p.at, time.Second, float64(m.Capacity))
	p.instances.Add(p.at, time.Second, float64(m.Serving+m.Starting))
	p.wait.Add(p.at, time.Second, m.Wait.Seconds())
	p.at += time.Second
}

// Plots has a plot for each run of a report.
type Plots struct {
	Main, LessFavourable *Plot
	Peers                map[simulate.Peer]*Plot
}

// WriteHTML writes one page.
func (r Report) WriteHTML(w io.Writer) error {
	return page.Write(w, simulateBody, map[string]any{
		"Title": r.title(), "Subtitle": r.settings(), "Charts": r.charts(), "Rows": r.rows("as assumed"), "Notes": r.notes(),
	})
}

func (r Report) charts() []page.Chart {
	if r.Replay != nil {
		return r.replayCharts()
	}
	main := r.Plots.Main
	slots := []page.Line{{Name: "busy", Class: "demand", Series: main.busy}, {Name: "in the fleet", Class: "capacity", Series: main.capacity}}
	waits := []page.Line{{Name: "age of the oldest queued job", Class: "wait", Series: main.wait}}
	if worse := r.Plots.LessFavourable; worse != nil {
		slots = append(slots, page.Line{Name: "less favourable", Class: "capacity worse", Series: worse.capacity})
		waits = append(waits, page.Line{Name: "less favourable", Class: "wait worse", Series: worse.wait})
	}
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		slots = append(slots, page.Line{Name: peerName(peer), Class: string(peer), Series: r.Plots.Peers[peer].capacity})
		waits = append(waits, page.Line{Name: peerName(peer), Class: string(peer), Series: r.Plots.Peers[peer].wait})
	}
	return []page.Chart{
		// A backlog of short jobs dwarfs any fleet, so it has a plot of its own.
		page.NewChart("Demand", time.Time{}, page.Line{Name: "jobs queued or at work", Class: "demand", Series: main.demand}),
		page.NewChart("Slots", time.Time{}, slots...), page.NewChart("Wait, in seconds", time.Time{}, waits...),
	}
}
