package page

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Width and height are a plot's, in the units of its view box.
const Width, height = 880, 150

// A Series is one number over a span of time. It keeps each pixel's highest value, so that a long span hides no
// peak and takes no more memory than a short one.
type Series struct {
	span   time.Duration
	pixels []float64 // NaN where nothing was added
}

// NewSeries returns an empty one.
func NewSeries(span time.Duration) *Series {
	return &Series{max(span, time.Second), slices.Repeat([]float64{math.NaN()}, Width+1)}
}

// Add takes a value that held for some time. Where none is added, the line has a gap.
func (s *Series) Add(from, length time.Duration, value float64) {
	pixel := func(at time.Duration) int { return min(max(int(Width*at.Seconds()/s.span.Seconds()), 0), Width) }
	for i := pixel(from); i <= pixel(from+length); i++ {
		if !(s.pixels[i] >= value) {
			s.pixels[i] = value
		}
	}
}

// A Line is a series in a chart. Its class chooses its look.
type Line struct {
	Name, Class string
	Series      *Series
	// Strokes are the points of each unbroken part.
	Strokes []string
}

// A Chart plots lines over the same span.
type Chart struct {
	Title          string
	Lines          []Line
	XTicks, YTicks []Tick
}

// A Tick is a label on an axis.
type Tick struct {
	At    float64
	Label string
}

// Layers has the lines in the order of drawing, in which the first is on top.
func (c Chart) Layers() []Line {
	layers := slices.Clone(c.Lines)
	slices.Reverse(layers)
	return layers
}

// NewChart leaves out the lines that are empty. Its times count from start, or from 0 if that is the zero time.
func NewChart(title string, start time.Time, lines ...Line) Chart {
	c := Chart{Title: title, XTicks: timeAxis(start, lines[0].Series.span)}
	highest := 1.0
	for _, l := range lines {
		for _, value := range l.Series.pixels {
			if value > highest {
				highest = value
			}
		}
	}
	var top float64
	top, c.YTicks = VerticalAxis(highest, height)
	for _, l := range lines {
		if l.Strokes = l.Series.strokes(top); l.Strokes != nil {
			c.Lines = append(c.Lines, l)
		}
	}
	return c
}

func (s *Series) strokes(top float64) (strokes []string) {
	var points strings.Builder
	for x, value := range append(slices.Clip(s.pixels), math.NaN()) {
		switch {
		case !math.IsNaN(value) && points.Len() == 0: // twice, or a lone point would not be drawn
			fmt.Fprintf(&points, "%[1]d,%.1[2]f %[1]d,%.1[2]f ", x, height*(1-value/top))
		case !math.IsNaN(value):
			fmt.Fprintf(&points, "%d,%.1f ", x, height*(1-value/top))
		case points.Len() > 0:
			strokes = append(strokes, points.String())
			points.Reset()
		}
	}
	return strokes
}

func timeAxis(start time.Time, span time.Duration) (ticks []Tick) {
	unit, name := time.Minute, "min"
	if span > 5*time.Hour {
		unit, name = time.Hour, "h"
	}
	step := unit * time.Duration(RoundStep(float64(span)/float64(unit)/10))
	for at := start.Add(step - 1).Truncate(step).Sub(start); at <= span; at += step {
		label := start.Add(at).UTC().Format("15:04")
		if start.IsZero() {
			label = fmt.Sprintf("%d %s", at/unit, name)
		}
		ticks = append(ticks, Tick{math.Round(Width * at.Seconds() / span.Seconds()), label})
	}
	return ticks
}

// VerticalAxis runs from 0 to a round top that is not below highest.
func VerticalAxis(highest, height float64) (top float64, ticks []Tick) {
	step := RoundStep(highest / 4)
	top = math.Ceil(highest/step) * step
	for value := 0.0; value <= top; value += step {
		ticks = append(ticks, Tick{height * (1 - value/top), fmt.Sprintf("%.0f", value)})
	}
	return top, ticks
}

// RoundStep is the first of 1, 2, 5, 10, 20 and so on that is not below least.
func RoundStep(least float64) float64 {
	for scale := 1.0; ; scale *= 10 {
		for _, step := range []float64{scale, 2 * scale, 5 * scale} {
			if step >= least {
				return step
			}
		}
	}
}
