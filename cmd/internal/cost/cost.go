// Package cost prices a fleet's metrics by counting what the real sinks send into the fake clouds.
package cost

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/internal/labeltext"
)

const (
	hoursPerMonth = 730
	maxInstances  = 100_000
	// The sampler folds a label's values past this many, and its series past 1,000.
	maxLabelValues = 50
	maxKindsInAll  = 500
	maxPrice       = 1e6
	maxTargetWait  = 24 * 60 * 60
)

// Fleet is what to price. Its errors name the flags of the cost command.
type Fleet struct {
	Name            string   `json:"fleet"`
	Instances       int      `json:"instances"`
	IntervalSeconds int      `json:"interval_seconds"`
	Detail          bool     `json:"detail"`
	Watcher         bool     `json:"watcher"`
	Queues          []string `json:"queues"`
	JobKinds        int      `json:"job_kinds"`
	// TargetWaitSeconds adds the size to what is sent. 0 is none.
	TargetWaitSeconds float64 `json:"target_wait_seconds,omitempty"`
}

// Prices are in US dollars.
type Prices struct {
	// AsOf dates the list prices. In a Report it is empty if all of them were replaced.
	AsOf               string  `json:"list_prices_as_of,omitempty"`
	CloudWatchMetric   float64 `json:"cloudwatch_metric"`   // a month
	CloudWatchRequests float64 `json:"cloudwatch_requests"` // for 1,000
	GCMMiB             float64 `json:"gcm_mib"`
	AzureGB            float64 `json:"azure_gb"` // of 10⁹ bytes
}

// ListPrices are the first paid tier's. docs/cost.md says where they come from.
func ListPrices() Prices {
	return Prices{AsOf: "2026-12-25", CloudWatchMetric: 0.30, CloudWatchRequests: 0.01, GCMMiB: 0.258, AzureGB: 2.30}
}

// Usage is what a fleet sends in a month.
type Usage struct {
	Series      int64 `json:"series"`
	Requests    int64 `json:"requests"`
	BytesSent   int64 `json:"bytes_sent"`
	BytesBilled int64 `json:"bytes_billed"`
}

// A Line is a month on one cloud.
type Line struct {
	Cloud   string `json:"cloud"`
	Backlog bool   `json:"backlog"`
	Usage
	Dollars float64 `json:"dollars"`

	title string
}

// A Report is a month on each cloud, with what it rests on.
type Report struct {
	Fleet
	HoursPerMonth int      `json:"hours_per_month"`
	Prices        Prices   `json:"prices"`
	Lines         []Line   `json:"estimates"`
	LeftOut       []string `json:"left_out"`
}

// Estimate prices a month of fleet on each cloud. Only CloudWatch is sent more during a backlog.
func Estimate(ctx context.Context, fleet Fleet, prices Prices) (Report, error) {
	fleet.Queues = slices.Clone(fleet.Queues)
	for i, queue := range fleet.Queues {
		fleet.Queues[i] = strings.TrimSpace(queue)
	}
	if err := validate(fleet, prices); err != nil {
		return Report{}, err
	}
	if !slices.ContainsFunc(prices.items(), func(i item) bool { return i.price == i.list }) {
		prices.AsOf = ""
	}
	cloudWatch := func(u Usage) float64 {
		return float64(u.Series)*prices.CloudWatchMetric + float64(u.Requests)/1000*prices.CloudWatchRequests
	}
	report := Report{Fleet: fleet, HoursPerMonth: hoursPerMonth, Prices: prices, LeftOut: leftOut()}
	for _, c := range []struct {
		Line
		start startCloud
		bill  func(Usage) float64
	}{
		{Line{Cloud: "cloudwatch", title: "CloudWatch, healthy"}, clouds.CloudWatch, cloudWatch},
		{Line{Cloud: "cloudwatch", title: "CloudWatch, standing backlog", Backlog: true}, clouds.CloudWatch, cloudWatch},
		{Line{Cloud: "gcm", title: "Cloud Monitoring"}, clouds.GCM, func(u Usage) float64 { return float64(u.BytesBilled) / (1 << 20) * prices.GCMMiB }},
		{Line{Cloud: "azure", title: "Azure Monitor"}, clouds.Azure, func(u Usage) float64 { return float64(u.BytesBilled) / 1e9 * prices.AzureGB }},
	} {
		usage, err := trial{fleet: fleet, backlog: c.Backlog, start: c.start, length: 5 * time.Minute}.month(ctx)
		if err != nil {
			return Report{}, fmt.Errorf("measuring %s: %w", c.title, err)
		}
		c.Usage, c.Dollars = usage, math.Round(100*c.bill(usage))/100
		report.Lines = append(report.Lines, c.Line)
	}
	return report, nil
}

func leftOut() []string {
	return []string{
		"free tiers and volume discounts, which a whole account shares",
		"alarms, alerts, dashboards and the autoscaler's queries",
		"compute for the workers, the watcher and CREMA; NAT, endpoints and data transfer",
		"your own metrics, request metrics, and outcomes other than completed and failed",
		"Log Analytics retention past 31 days, and tax",
	}
}

// An item is one price beside its default.
type item struct {
	flag, unit  string
	price, list float64
}

func (p Prices) items() []item {
	list := ListPrices()
	return []item{
		{"price-cloudwatch-metric", "a CloudWatch metric a month", p.CloudWatchMetric, list.CloudWatchMetric},
		{"price-cloudwatch-requests", "for 1,000 CloudWatch requests", p.CloudWatchRequests, list.CloudWatchRequests},
		{"price-gcm-mib", "a MiB in Cloud Monitoring", p.GCMMiB, list.GCMMiB},
		{"price-azure-gb", "a GB in Log Analytics", p.AzureGB, list.AzureGB},
	}
}

func validate(f Fleet, prices Prices) error {
	var errs []error
	check := func(ok bool, flag string, value any, allowed string) {
		if !ok {
			errs = append(errs, fmt.Errorf("--%s is %.100s: use %s", flag, fmt.Sprint(value), allowed))
		}
	}
	distinct := slices.Compact(slices.Sorted(slices.Values(f.Queues)))
	check(f.Instances >= 1 && f.Instances <= maxInstances || f.Instances == 0 && f.Watcher, "instances", f.Instances,
		fmt.Sprintf("1 to %d, or 0 with --watcher", maxInstances))
	check(slices.Contains([]int{10, 15, 20, 30, 60}, f.IntervalSeconds), "interval-seconds", f.IntervalSeconds, "10, 15, 20, 30 or 60")
	check(labeltext.IsPlain(f.Name, 200), "fleet", fmt.Sprintf("%q", f.Name), "1 to 200 printable ASCII characters")
	check(len(distinct) == len(f.Queues) && len(distinct) >= 1 && len(distinct) <= maxLabelValues && distinct[0] != "",
		"queues", fmt.Sprintf("%q", f.Queues), fmt.Sprintf("1 to %d different names", maxLabelValues))
	check(f.JobKinds >= 1 && f.JobKinds <= maxLabelValues && f.JobKinds*len(f.Queues) <= maxKindsInAll, "job-kinds", f.JobKinds,
		fmt.Sprintf("1 to %d, and at most %d over all queues; the sampler folds the rest into one series", maxLabelValues, maxKindsInAll))
	check(f.TargetWaitSeconds == 0 || f.TargetWaitSeconds >= 1 && f.TargetWaitSeconds <= maxTargetWait, "target-wait-seconds", f.TargetWaitSeconds,
		fmt.Sprintf("1 to %d, or leave it out", maxTargetWait))
	for _, item := range prices.items() {
		check(item.price >= 0 && item.price <= maxPrice, item.flag, item.price, "dollars, from 0 to a million")
	}
	return errors.Join(errs...)
}
