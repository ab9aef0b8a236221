package simreport

import (
	_ "embed" // for the page's body
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/scalesignal/scalesignal/cmd/internal/page"
	"github.com/scalesignal/scalesignal/cmd/internal/tune"
)

//go:embed tune.html
var tuneBody string

const (
	scatterHeight = 340
	// dearest is the multiple of the marked costs past which a trial would only squash the plot.
	dearest = 1.5
)

// The marks differ in shape as well as in colour. Each is an SVG path around the origin.
const (
	dot      = "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"
	disc     = "M-8 0a8 8 0 1 0 16 0a8 8 0 1 0-16 0"
	square   = "M-6-6h12v12h-12z"
	diamond  = "M0-8l8 8-8 8-8-8z"
	triangle = "M0-8l8 14h-16z"
	cross    = "M-5-3l2-2 3 3 3-3 2 2-3 3 3 3-2 2-3-3-3 3-2-2 3-3z"
)

type scatter struct {
	Title          string
	Groups         []group
	XTicks, YTicks []page.Tick
	Goal           page.Tick
}

type group struct {
	Name, Class, Shape string
	Marks              []mark
}

type mark struct {
	X, Y, Label string
	wait, cost  float64
}

// WriteHTML writes one page that plots cost against wait.
func (t Tuning) WriteHTML(w io.Writer) error {
	r := t.Report
	return page.Write(w, tuneBody, map[string]any{
		"Title": t.title(), "Subtitle": fmt.Sprintf("%d jobs in %.0f min; %d runs", r.Jobs, r.Minutes, t.Runs),
		"Notes": r.notes(), "Charts": r.charts(), "Rows": r.rows("chosen"),
		"Verdict": t.verdict(), "Inputs": t.inputs(), "Limits": t.limits(), "Checked": strings.Join(t.checked(), " "), "Command": t.Command,
		"Width": page.Width, "Height": scatterHeight, "Plot": t.plot(),
	})
}

// groups has what the plot marks, in the order of drawing.
func (t Tuning) groups() []group {
	r := t.Report
	newMark := func(name string, wait, minutes float64) mark {
		m := mark{wait: wait, cost: minutes, Label: fmt.Sprintf("%s: p95 wait %.1f s, %.0f instance-minutes", name, wait, minutes)}
		if r.DollarsPerMonth > 0 {
			m.cost *= r.DollarsPerMonth / r.InstanceMinutes
		}
		return m
	}
	groups := []group{{"chosen", "choice", disc, []mark{newMark("chosen", r.P95WaitSeconds, r.InstanceMinutes)}}}
	highest := r.InstanceMinutes
	for _, peer := range slices.Sorted(maps.Keys(r.Peers)) {
		result, shape := r.Peers[peer], map[string]string{"keda": square, "keda-tuned": diamond, "aws": triangle}[string(peer)]
		groups = slices.Insert(groups, 0, group{peerName(peer), string(peer), shape, []mark{newMark(peerName(peer), result.P95WaitSeconds, result.InstanceMinutes)}})
		highest = max(highest, result.InstanceMinutes)
	}
	trials := func(name, class, shape string, all []tune.Trial) {
		g := group{Name: name, Class: class, Shape: shape}
		for _, trial := range all {
			if trial.Cost() <= dearest*highest {
				g.Marks = append(g.Marks, newMark(fmt.Sprintf("target %g s, minimum %d", trial.TargetWaitSeconds, trial.MinInstances), trial.Wait(), trial.Cost()))
			}
		}
		if g.Marks != nil {
			groups = slices.Insert(groups, 0, g)
		}
	}
	trials("failed the check", "rejected", cross, t.Rejected)
	trials("tried in quick, approximate runs", "tried", dot, t.Tried)
	return groups
}

func (t Tuning) plot() scatter {
	s := scatter{Title: "Instance-minutes against wait", Groups: t.groups()}
	if t.Report.DollarsPerMonth > 0 {
		s.Title = "Dollars a month against wait"
	}
	shortest, longest, highest := t.Goal, max(t.Goal, 1), 1.0
	for _, g := range s.Groups {
		for _, m := range g.Marks {
			shortest, longest, highest = min(shortest, m.wait), max(longest, m.wait), max(highest, m.cost)
		}
	}
	// Waits run from none to hours, so the scale is of log(1 + wait).
	from, to := math.Floor(shortest/2), 1.2*longest
	x := func(wait float64) float64 {
		return math.Round(page.Width * math.Log((1+wait)/(1+from)) / math.Log((1+to)/(1+from)))
	}
	for wait := from; wait <= to; wait = page.RoundStep(wait + 1) {
		if len(s.XTicks) == 0 || x(wait)-s.XTicks[len(s.XTicks)-1].At >= 50 { // room for its label
			s.XTicks = append(s.XTicks, page.Tick{At: x(wait), Label: fmt.Sprintf("%.0f s", wait)})
		}
	}
	s.Goal = page.Tick{At: x(t.Goal), Label: fmt.Sprintf("goal: %g s", t.Goal)}

	top, ticks := page.VerticalAxis(highest, scatterHeight)
	s.YTicks = ticks
	for _, g := range s.Groups {
		for i, m := range g.Marks {
			g.Marks[i].X, g.Marks[i].Y = fmt.Sprint(x(m.wait)), fmt.Sprintf("%.1f", scatterHeight*(1-m.cost/top))
		}
	}
	return s
}
