package core

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/scalesignal/scalesignal/core/internal/series"
	"github.com/scalesignal/scalesignal/internal/labeltext"
	"github.com/scalesignal/scalesignal/internal/settings"
)

// Unlimited is the number of slots that lets any number of jobs run at once.
const Unlimited = -1

const (
	defaultLabelValues = 50
	defaultSeries      = 1000

	maxNameBytes   = 200
	maxLabelValues = 50_000
	minSeries      = 20 // room for an overflow series of every outcome
)

// Config configures a [Sampler]. Only Fleet and Slots are required.
type Config struct {
	// Fleet names the workers that one policy scales, as in "orders-prod".
	// It is 1 to 200 printable ASCII characters.
	Fleet string
	// Instance names this sampler, and no other may share the name. The default is the host's name
	// and a random suffix.
	Instance string
	// Slots is how many jobs run at once, or Unlimited. A Watcher needs none; Sizing takes a Watcher's for a worker's.
	Slots int
	// Watcher marks a process that runs no jobs, and so reports no instance gauges.
	Watcher bool

	// Source reads the shared store. Without one there are no cluster gauges, and so no Demand.
	Source Source
	// Queues lists the queues this fleet serves. Each is reported even when empty, and others
	// are ignored unless one is [QueueDepth.ServedWith] them. The default is every queue the source lists.
	Queues []string
	// Sizing also publishes the size that the fleet needs. Nil, or without a Source, publishes none.
	Sizing *Sizing

	// Sinks get a snapshot every Interval. A sink serves one sampler.
	Sinks []Sink
	// MeterProvider also publishes the whole catalog through the application's OpenTelemetry.
	// Gauges are read when the provider collects.
	MeterProvider metric.MeterProvider
	// Interval is 10 (the default), 15, 20, 30 or 60 seconds, so that ticks divide a minute.
	Interval time.Duration
	// ReadTimeout bounds a read of the Source. It is at most half the Interval, which is the default.
	ReadTimeout time.Duration
	// Detail also pushes the catalog's detail metrics to Sinks. Clouds bill for each series.
	Detail bool

	// MaxLabelValues caps the values of each label; later ones fold into OtherLabel. The default is 50.
	// The labels of requests stop at 4,095 whatever it is.
	MaxLabelValues int
	// MaxSeries caps the series of each metric in the same way. The default is 1,000.
	MaxSeries int

	// Classify gives the outcome of a job that returned an error. It never sees nil.
	// Returning "" keeps the default, which [Worker.Do] describes.
	Classify func(error) Outcome
	// Now stamps all data and times jobs. Timers use real time. The default is time.Now.
	Now func() time.Time
	// Logger also serves this module's sinks, unless they have their own. It defaults to slog.Default().
	// Its handler is called on another goroutine, so that it cannot stall a job or a tick.
	Logger *slog.Logger
}

func (c Config) withDefaults() Config {
	if c.Instance == "" {
		c.Instance = uniqueInstance()
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	c.Interval = cmp.Or(c.Interval, toDuration(settings.Interval.Default))
	c.ReadTimeout = cmp.Or(c.ReadTimeout, c.Interval/2)
	c.MaxLabelValues = cmp.Or(c.MaxLabelValues, defaultLabelValues)
	c.MaxSeries = cmp.Or(c.MaxSeries, defaultSeries)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	if c = c.clone(); c.Sizing != nil {
		c.Sizing.fillDefaults(c.Slots)
	}
	return c
}

func (c Config) clone() Config {
	c.Queues, c.Sinks, c.Sizing = slices.Clone(c.Queues), slices.Clone(c.Sinks), c.Sizing.clone()
	return c
}

// uniqueInstance has a random part because containers share and reuse host names.
func uniqueInstance() string {
	host, err := os.Hostname()
	if err != nil || !labeltext.IsPlain(host, 64) {
		host = "instance"
	}
	return host + "-" + strings.ToLower(rand.Text()[:10])
}

func (c Config) limits() series.Limits {
	return series.Limits{Values: c.MaxLabelValues, Series: c.MaxSeries}
}

func (c Config) validate() error {
	var errs []error
	check := func(field string, value any, allowed string) {
		if allowed != "" {
			errs = append(errs, fmt.Errorf("scalesignal: Config.%s is %v: %s", field, value, allowed))
		}
	}

	check("Fleet", quote(c.Fleet), checkName(c.Fleet))
	check("Instance", quote(c.Instance), checkName(c.Instance))
	if !c.Watcher || c.Slots != 0 {
		check("Slots", c.Slots, checkSlots(c.Slots))
	}
	check("Interval", c.Interval, settings.Interval.Check(c.Interval.Seconds()))
	if settings.Interval.Check(c.Interval.Seconds()) == "" {
		check("ReadTimeout", c.ReadTimeout, unless(c.ReadTimeout > 0 && c.ReadTimeout <= c.Interval/2,
			fmt.Sprintf("use a positive duration of at most half the interval, %s", c.Interval/2)))
	}
	check("Queues", fmt.Sprintf("%.100q", c.Queues), checkQueues(c.Queues))
	if c.Sizing != nil {
		c.Sizing.validate(c.Queues, check)
	}
	check("MaxLabelValues", c.MaxLabelValues, unless(c.MaxLabelValues > 0 && c.MaxLabelValues <= maxLabelValues,
		fmt.Sprintf("use 1 to %d", maxLabelValues)))
	check("MaxSeries", c.MaxSeries, unless(c.MaxSeries >= minSeries, fmt.Sprintf("use %d or more", minSeries)))
	check("Source", fmt.Sprintf("a nil %T", c.Source), unless(c.Source == nil || !isNil(c.Source),
		"use a working source, or leave the field unset"))
	check("MeterProvider", fmt.Sprintf("a nil %T", c.MeterProvider), unless(c.MeterProvider == nil || !isNil(c.MeterProvider),
		"use a working provider, or leave the field unset"))
	for i, sink := range c.Sinks {
		field := fmt.Sprintf("Sinks[%d]", i)
		if isNil(sink) {
			check(field, "nil", "use a working sink, or leave it out")
		} else if reflect.TypeOf(sink).Kind() == reflect.Pointer && slices.Index(c.Sinks, sink) < i {
			check(field, "a repeat of an earlier sink", "list each sink once")
		}
	}
	return errors.Join(errs...)
}

// The check functions return what is allowed, or "" if the value is.

func unless(ok bool, allowed string) string {
	if ok {
		return ""
	}
	return allowed
}

func checkName(name string) string {
	if labeltext.IsPlain(name, maxNameBytes) {
		return ""
	}
	return fmt.Sprintf(`use 1 to %d printable ASCII characters with no space at either end, as in "orders-prod"`, maxNameBytes)
}

func checkSlots(slots int) string {
	if slots > 0 || slots == Unlimited {
		return ""
	}
	return "use the number of jobs that run at once, 1 or more, or Unlimited; set it here, or as the module's " + settings.Slots.Name
}

func checkQueues(queues []string) string {
	seen := make(map[string]bool, len(queues))
	for _, queue := range queues {
		if queue == "" || seen[queue] {
			return "list each queue once, by a name that is not empty"
		}
		seen[queue] = true
	}
	return ""
}

func quote(value string) string { return fmt.Sprintf("%.250q", value) }

func isNil(value any) bool {
	v := reflect.ValueOf(value)
	return !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Func) && v.IsNil()
}
