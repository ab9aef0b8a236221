package cloudwatch

import (
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

// A ledger remembers what CloudWatch may already have of each series.
type ledger struct {
	start  time.Time
	series map[string]*account
}

type account struct {
	minute       time.Time // of a summed gauge
	total        float64
	distribution *core.Distribution
}

func (l *ledger) account(start time.Time, id string) *account {
	if l.series == nil {
		l.series = map[string]*account{}
	}
	if !start.Equal(l.start) { // counts begin again, but a minute once sent stays sent
		l.start = start
		for _, a := range l.series {
			a.total, a.distribution = 0, nil
		}
	}
	if l.series[id] == nil {
		l.series[id] = &account{}
	}
	return l.series[id]
}

// An entry is what one point sends. Its datums share a request, and settle books them in the ledger.
type entry struct {
	datums []types.MetricDatum
	settle func()
}

// A plan is what one push is to send.
type plan struct {
	snapshot core.Snapshot
	minutes  *minutes
	minutely bool // the minute's gauges, and the counts since the last ones sent
	fast     bool // the backlog's gauges, at high resolution
	onTime   bool // it is the minute's first tick
}

func (p plan) entries(intake *delivery.Intake, ledger *ledger) []delivery.Item[entry] {
	entries := delivery.Convert(intake, p.points(), func(point core.Point) (entry, string, error) {
		datum, err := newDatum(p.snapshot, point)
		if err != nil {
			return entry{}, "", err
		}
		id := point.Name + "{" + delivery.Canonical(point.Labels)
		return p.entry(point, datum, ledger.account(p.snapshot.Start, id)), id, nil
	})
	return slices.DeleteFunc(entries, func(e delivery.Item[entry]) bool { return len(e.Value.datums) == 0 })
}

func (p plan) points() (points []core.Point) {
	allEnded := core.Point{Name: MetricAllJobsEnded, Kind: core.Counter, Unit: "{job}", Statistic: core.Sum}
	for _, point := range p.snapshot.Points {
		if p.isDue(point) {
			points = append(points, point)
		}
		switch {
		case point.Name == core.MetricJobsEnded && point.Value > 0:
			allEnded.Value += point.Value
		case point.Name == core.MetricSlotsFree && p.fast:
			point.Name = MetricFreeSample
			points = append(points, point)
		}
	}
	if p.minutely && allEnded.Value > 0 {
		points = append(points, allEnded)
	}
	return points
}

// isDue never sends the size late: alone in its period, it would pass for the whole fleet's Maximum.
func (p plan) isDue(point core.Point) bool {
	if point.Name == core.MetricDesiredInstances {
		return p.onTime || p.fast
	}
	return p.minutely || p.isFast(point)
}

func (p plan) isFast(point core.Point) bool {
	return point.Name == core.MetricDesiredInstances ||
		p.fast && len(point.Labels) == 0 && (strings.HasPrefix(point.Name, "cluster.") || point.Name == MetricFreeSample)
}

func (p plan) entry(point core.Point, datum types.MetricDatum, account *account) entry {
	single := func(value float64, settle func()) entry {
		datum.Value = aws.Float64(flushTiny(value))
		return entry{[]types.MetricDatum{datum}, settle}
	}
	minute := p.minutes.current
	switch {
	case point.Kind == core.Histogram:
		delta := subtract(point.Distribution, account.distribution)
		return entry{histogramDatums(datum, delta), func() { account.distribution = point.Distribution }}
	case point.Kind == core.Counter:
		delta := point.Value - account.total
		if delta < 0 { // the counter began again
			delta = point.Value
		}
		// A quiet series is not billed. The error counter's zero shows that the sampler is alive.
		if point.Value == account.total && point.Name != core.MetricCollectionErrors {
			return entry{}
		}
		return single(delta, func() { account.total = point.Value })
	case p.snapshot.Final: // a process that is leaving is neither load nor capacity
		return entry{}
	case p.isFast(point):
		datum.StorageResolution = aws.Int32(1)
		return single(point.Value, func() {})
	case point.Statistic == core.Maximum:
		return single(point.Value, func() {})
	case !p.minutes.repeated && !minute.Equal(account.minute):
		return single(point.Value, func() {
			account.minute = minute
			p.minutes.spend()
		})
	}
	return entry{}
}
