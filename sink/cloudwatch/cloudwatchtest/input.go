package cloudwatchtest

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch/types"

	"github.com/scalesignal/scalesignal/sink/internal/fake"
)

type putInput struct {
	Namespace  string
	MetricData []datum
}

type datum struct {
	MetricName        string
	Dimensions        []struct{ Name, Value string }
	Timestamp         *time.Time
	Value             *float64
	Values, Counts    []float64
	StatisticValues   *struct{ Sum, SampleCount, Minimum, Maximum float64 }
	Unit              types.StandardUnit
	StorageResolution *int
}

func invalid(format string, args ...any) *refusal {
	return &refusal{"InvalidParameterValue", fmt.Sprintf(format, args...)}
}

// validate stops at the first fault: one bad datum costs the whole request.
func (in putInput) validate(now time.Time) *refusal {
	switch {
	case in.Namespace == "" || len(in.MetricData) == 0:
		return &refusal{"MissingParameter", "Namespace and MetricData are required"}
	case !isText(in.Namespace, 255) || in.Namespace[0] == ':' || strings.HasPrefix(in.Namespace, "AWS/"):
		return invalid("Namespace %q is not allowed", in.Namespace)
	case len(in.MetricData) > 1000:
		return invalid("MetricData has more than 1000 members")
	}
	for i, d := range in.MetricData {
		if refused := cmp.Or(d.validateIdentity(), d.validateValues(), d.validateTime(now)); refused != nil {
			refused.message = fmt.Sprintf("MetricData.member.%d.%s", i+1, refused.message)
			return refused
		}
	}
	return nil
}

func (d datum) validateIdentity() *refusal {
	switch {
	case !isText(d.MetricName, 255):
		return invalid("MetricName must be 1 to 255 ASCII characters")
	case d.Unit != "" && !slices.Contains(d.Unit.Values(), d.Unit):
		return invalid("Unit %q is not a unit", d.Unit)
	case len(d.Dimensions) > 30:
		return invalid("Dimensions has more than 30 members")
	}
	names := map[string]bool{}
	for i, dimension := range d.Dimensions {
		if !isText(dimension.Name, 255) || dimension.Name[0] == ':' || names[dimension.Name] {
			return invalid("Dimensions.member.%d.Name is invalid or repeated", i+1)
		}
		if !isText(dimension.Value, 1024) {
			return invalid("Dimensions.member.%d.Value must be 1 to 1024 ASCII characters", i+1)
		}
		names[dimension.Name] = true
	}
	return nil
}

func (d datum) validateValues() *refusal {
	forms, numbers := 0, slices.Concat(d.Values, d.Counts)
	if d.Value != nil {
		forms, numbers = forms+1, append(numbers, *d.Value)
	}
	if s := d.StatisticValues; s != nil {
		forms, numbers = forms+1, append(numbers, s.Sum, s.SampleCount, s.Minimum, s.Maximum)
	}
	if len(d.Values) > 0 {
		forms++
	}
	switch {
	case forms != 1:
		return &refusal{"InvalidParameterCombination", "Value, Values and StatisticValues: give exactly one"}
	case len(d.Values) > 150 || d.Counts != nil && len(d.Counts) != len(d.Values):
		return invalid("Values must have at most 150 members, and Counts as many")
	case slices.ContainsFunc(numbers, func(v float64) bool { return math.IsNaN(v) || math.Abs(v) > 0x1p360 }):
		return invalid("Value must be a number within 2^360 of zero")
	}
	return nil
}

func (d datum) validateTime(now time.Time) *refusal {
	if r := d.StorageResolution; r != nil && *r != 1 && *r != 60 {
		return invalid("StorageResolution must be 1 or 60")
	}
	if t := d.Timestamp; t != nil && (t.Before(now.Add(-14*24*time.Hour)) || t.After(now.Add(2*time.Hour))) {
		return invalid("Timestamp must be within the past two weeks and the next two hours")
	}
	return nil
}

func isText(text string, limit int) bool {
	return strings.TrimSpace(text) != "" && len(text) <= limit &&
		!strings.ContainsFunc(text, func(r rune) bool { return r < 0x20 || r > 0x7e })
}

func (d datum) identity(namespace string) fake.Identity {
	dimensions := make(map[string]string, len(d.Dimensions))
	for _, dimension := range d.Dimensions {
		dimensions[dimension.Name] = dimension.Value
	}
	fleet := dimensions[fleetDimension]
	delete(dimensions, fleetDimension)
	return fake.Identity{Fleet: fleet, Name: namespace + "/" + d.MetricName, Labels: dimensions, Variant: string(cmp.Or(d.Unit, types.StandardUnitNone))}
}

// sample keeps the time only to the datum's resolution.
func (d datum) sample(now time.Time, readable int64) fake.Sample {
	resolution := time.Minute
	if d.StorageResolution != nil {
		resolution = time.Duration(*d.StorageResolution) * time.Second
	}
	// A timestamp travels as a float, and is good to the millisecond.
	stamp := cmp.Or(d.Timestamp, &now).Round(time.Millisecond).Truncate(resolution)
	sample := fake.Sample{Time: stamp.UnixNano(), Readable: readable, Histogram: d.Value == nil}
	if s := d.StatisticValues; s != nil {
		sample.Value, sample.Count, sample.Min, sample.Max = s.Sum, s.SampleCount, s.Minimum, s.Maximum
		return sample
	}
	values := d.Values
	if d.Value != nil {
		values = []float64{*d.Value}
	}
	for i, value := range values {
		count := 1.0
		if d.Counts != nil {
			count = d.Counts[i]
		}
		sample.Value += value * count
		sample.Count += count
	}
	sample.Min, sample.Max = slices.Min(values), slices.Max(values)
	return sample
}
