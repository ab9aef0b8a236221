// Package settings declares each setting of a fleet once. The library's validation, its environment variables
// and the command's flags are built from this table, and tests hold the Terraform modules and the docs to it.
package settings

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Kind is the form of a setting's value.
type Kind int

// The kinds. The last three are numbers.
const (
	Text Kind = iota
	Switch
	Seconds
	Count
	Fraction
)

// A Setting is one thing that a user can choose.
type Setting struct {
	// Name is the modules' input. With hyphens for underscores it is the command's flag.
	Name     string
	Variable string
	Kind     Kind
	// Meaning completes the sentence "use ...".
	Meaning string
	// Min and Max bound a number, unless it must be one of Choices. A Max of 0 is no bound.
	Min, Max float64
	Choices  []float64
	// Default is 0 for a setting that is unset by default. ModuleDefault is for one that only the modules fill in.
	Default, ModuleDefault float64
	// Derived marks what is no input of the modules, which work it out for themselves.
	Derived bool
}

const hour, day = 3600, 24 * 3600

// The settings.
var (
	Fleet    = Setting{Name: "fleet", Variable: "SCALESIGNAL_FLEET", Meaning: "the name of the workers that scale together"}
	Queues   = Setting{Name: "queues", Variable: "SCALESIGNAL_QUEUES", Meaning: "the fleet's queues, separated by commas"}
	Interval = Setting{Name: "interval_seconds", Variable: "SCALESIGNAL_INTERVAL", Kind: Seconds, Choices: []float64{10, 15, 20, 30, 60}, Default: 10,
		Meaning: "the time between reads"}
	Detail = Setting{Name: "detail", Variable: "SCALESIGNAL_DETAIL", Kind: Switch, Meaning: "also push each queue's gauges"}

	TargetWait = Setting{Name: "target_wait_seconds", Variable: "SCALESIGNAL_TARGET_WAIT", Kind: Seconds, Min: 1, Max: day,
		Meaning: "how long a job may wait"}
	Slots = Setting{Name: "slots_per_instance", Variable: "SCALESIGNAL_SLOTS", Kind: Count, Min: 1,
		Meaning: "the number of jobs that one instance runs at once"}
	Startup = Setting{Name: "startup_seconds", Variable: "SCALESIGNAL_STARTUP", Kind: Seconds, Min: 1, Max: hour, Default: 60,
		Meaning: "the time from asking for an instance to its first job"}
	JobDuration = Setting{Name: "job_seconds", Variable: "SCALESIGNAL_JOB_DURATION", Kind: Seconds, Min: 0.001, Max: day,
		Meaning: "the length of a typical job"}
	Hold = Setting{Name: "hold_seconds", Variable: "SCALESIGNAL_HOLD", Kind: Seconds, Min: 1, Max: day,
		Meaning: "the least time to keep a size before shrinking"}
	TargetUtilization = Setting{Name: "target_utilization", Variable: "SCALESIGNAL_TARGET_UTILIZATION", Kind: Fraction,
		Meaning: "the greatest share of slots to keep busy"}
	PerQueue = Setting{Name: "per_queue", Variable: "SCALESIGNAL_PER_QUEUE",
		Meaning: `JSON for the queues that differ, as in {"mail": {"target_wait_seconds": 30, "slots": 4}}`}

	MinInstances = Setting{Name: "min_instances", Variable: "SCALESIGNAL_MIN_INSTANCES", Kind: Count, ModuleDefault: 1,
		Meaning: "the platform's least size"}
	MaxInstances = Setting{Name: "max_instances", Variable: "SCALESIGNAL_MAX_INSTANCES", Kind: Count, Min: 1, ModuleDefault: 100,
		Meaning: "the platform's greatest size"}
	PlatformHold = Setting{Name: "platform_hold_seconds", Variable: "SCALESIGNAL_PLATFORM_HOLD", Kind: Seconds, Max: day, Derived: true,
		Meaning: "how long the platform keeps instances after the size has fallen"}
	Drains = Setting{Name: "drains", Variable: "SCALESIGNAL_DRAINS", Kind: Switch, Derived: true,
		Meaning: "workers finish their jobs before the platform stops them"}
)

// All lists the settings, in the order of the command's help.
func All() []Setting {
	return []Setting{
		Fleet, Queues, Interval, Detail, TargetWait, Slots, Startup, JobDuration, Hold, TargetUtilization, PerQueue,
		MinInstances, MaxInstances, PlatformHold, Drains,
	}
}

// Flag is the command's flag, without its dashes.
func (s Setting) Flag() string { return strings.ReplaceAll(s.Name, "_", "-") }

// Help describes the flag.
func (s Setting) Help() string {
	if s.Default == 0 {
		return s.Meaning
	}
	return fmt.Sprintf("%s (default %g)", s.Meaning, s.Default)
}

// Check returns what is allowed, or "" if the number is.
func (s Setting) Check(value float64) string {
	ok := value >= s.Min && (s.Max == 0 || value <= s.Max)
	var bounds string
	switch {
	case s.Choices != nil:
		last := len(s.Choices) - 1
		others := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Choices[:last]), "[]"), " ", ", ")
		ok, bounds = slices.Contains(s.Choices, value), fmt.Sprintf("%s or %g seconds", others, s.Choices[last])
	case s.Kind == Seconds:
		bounds = fmt.Sprintf("from %g to %g seconds", s.Min, s.Max)
	case s.Kind == Count:
		ok, bounds = ok && value == math.Trunc(value) && value <= math.MaxInt32, fmt.Sprintf("a whole number, %g or more", s.Min)
	case s.Kind == Fraction:
		ok, bounds = value > 0 && value <= 1, "above 0 and at most 1 (0.7, not 70)"
	}
	if ok {
		return ""
	}
	return fmt.Sprintf("use %s, %s", s.Meaning, bounds)
}

// Parse reads a number, or for Seconds also a time such as "2m". It returns what is allowed if the text is not.
func (s Setting) Parse(text string) (float64, string) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil {
		value = math.NaN() // which no bound allows
		if duration, err := time.ParseDuration(strings.ToLower(text)); err == nil && s.Kind == Seconds {
			value = duration.Seconds()
		}
	}
	return value, s.Check(value)
}
