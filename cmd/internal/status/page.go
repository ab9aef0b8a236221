package status

import (
	_ "embed" // for the page's body
	"io"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/page"
)

//go:embed status.html
var body string

// WriteHTML writes one page, with plots of the history.
func (s Status) WriteHTML(w io.Writer) error {
	var warnings [][2]string
	for _, warning := range s.Warnings {
		warnings = append(warnings, [2]string{describe(warning), warning.Fix})
	}
	return page.Write(w, body, map[string]any{
		"Title": s.sizeSentence(), "Subtitle": s.targetSentence(), "Warnings": warnings, "Charts": s.charts(), "Estimates": s.estimates(),
		"Time": s.Time.UTC().Format(time.DateTime),
	})
}

func (s Status) charts() []page.Chart {
	if len(s.History) == 0 {
		return nil
	}
	start, interval := s.History[0].Time, time.Duration(s.IntervalSeconds*float64(time.Second))
	span := min(max(s.Time.Sub(start), 0), HistoryLength) + interval
	line := func(name, class string, value func(Point) *float64) page.Line {
		series := page.NewSeries(span)
		for _, p := range s.History {
			if v := value(p); v != nil {
				series.Add(p.Time.Sub(start), interval, *v)
			}
		}
		return page.Line{Name: name, Class: class, Series: series}
	}
	return []page.Chart{
		page.NewChart("Instances", start,
			line("needed", "capacity", func(p Point) *float64 { return asFloat(p.Instances) }),
			line("live workers", "ran", func(p Point) *float64 { return asFloat(p.Workers) })),
		page.NewChart("Wait, in seconds", start,
			line("longest wait", "wait", func(p Point) *float64 { return p.WaitSeconds }),
			line("target", "target", func(p Point) *float64 { return &p.TargetSeconds })),
		page.NewChart("Jobs", start,
			line("queued", "demand", func(p Point) *float64 { return asFloat(p.Queued) }),
			line("running", "capacity", func(p Point) *float64 { return asFloat(p.Running) })),
	}
}

func asFloat[T int | int64](n *T) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n))
}
