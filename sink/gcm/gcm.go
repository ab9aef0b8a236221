// Package gcm pushes snapshots to Google Cloud Monitoring.
//
// The metric cluster.jobs.queued becomes custom.googleapis.com/scalesignal/cluster/jobs/queued, and so
// on, on the resource generic_task with job = fleet and task_id = instance. Read each instance's newest
// point, then take the maximum or the sum. Counters and histograms are cumulative.
//
// Demand's three terms go out on every tick and the rest once a minute. Running jobs, leases and
// cluster.store.readable also go when they leave or reach zero. The last push zeroes the instance
// gauges, so that a stopped worker does not linger in a sum.
//
// The caller needs the role roles/monitoring.metricWriter.
package gcm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	monitoring "cloud.google.com/go/monitoring/apiv3/v2"
	"cloud.google.com/go/monitoring/apiv3/v2/monitoringpb"
	"google.golang.org/api/option"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

const sinkName = "gcm"

// The limits of CreateTimeSeries.
const (
	maxSeries = 200
	spacing   = 5 * time.Second
	maxAhead  = 4 * time.Minute // five are allowed; one is kept for clock error
)

// Config configures a [Sink].
type Config struct {
	// Project is the id of the project that stores the metrics. It is required.
	Project string
	// Location is the region or zone that the fleet runs in. It defaults to "global".
	Location string
	// Logger is told of points that cannot be sent. It defaults to the sampler's.
	Logger *slog.Logger
}

// Sink is a [core.Sink] for Cloud Monitoring. It serves one sampler, whose Shutdown closes it.
type Sink struct {
	config Config
	client *monitoring.MetricClient

	mu       sync.Mutex
	intake   *delivery.Intake
	cadence  delivery.Cadence
	origins  origins
	progress delivery.Progress
	last     time.Time // the latest time that the service may have stored
	stored   time.Time // the latest that it surely has
}

// New returns a sink. Without an option that gives credentials or a connection, the client library
// looks for Application Default Credentials. A connection that is given keeps its own backoff and keepalive.
func New(ctx context.Context, config Config, options ...option.ClientOption) (*Sink, error) {
	return open(ctx, config, "Config.Project", "Config.Location", options)
}

// FromEnv is [New] with the project in SCALESIGNAL_GCM_PROJECT, or else GOOGLE_CLOUD_PROJECT,
// and the location in SCALESIGNAL_GCM_LOCATION.
func FromEnv(ctx context.Context, options ...option.ClientOption) (*Sink, error) {
	const project, location = "SCALESIGNAL_GCM_PROJECT", "SCALESIGNAL_GCM_LOCATION"
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	return open(ctx, Config{Project: cmp.Or(get(project), get("GOOGLE_CLOUD_PROJECT")), Location: get(location)}, project, location, options)
}

func open(ctx context.Context, config Config, projectField, locationField string, options []option.ClientOption) (*Sink, error) {
	config.Location = cmp.Or(config.Location, "global")
	if !regexp.MustCompile(`^[a-z0-9][a-z0-9.:-]{0,99}$`).MatchString(config.Project) {
		return nil, fmt.Errorf(`gcm: %s is %.100q: use the project's id, as in "orders-prod-1234"`, projectField, config.Project)
	}
	if !regexp.MustCompile(`^(global|[a-z]+(-[a-z]+)+\d+(-?[a-z])?)$`).MatchString(config.Location) {
		return nil, fmt.Errorf(`gcm: %s is %.100q: use a region such as "us-central1", a zone, or "global"`, locationField, config.Location)
	}
	client, err := monitoring.NewMetricClient(ctx, append(connectionOptions(), options...)...)
	if err != nil {
		return nil, fmt.Errorf("gcm: make a client; attach a service account or set GOOGLE_APPLICATION_CREDENTIALS: %w", err)
	}
	return &Sink{config: config, client: client, intake: delivery.NewIntake(sinkName, config.Logger), origins: origins{}}, nil
}

// Name is the sink's name in logs and metrics.
func (*Sink) Name() string { return sinkName }

// String says where the sink sends.
func (s *Sink) String() string {
	return fmt.Sprintf("Cloud Monitoring project %s, location %s", s.config.Project, s.config.Location)
}

// Close closes the connection. [core.Sampler.Shutdown] calls it.
func (s *Sink) Close() error { return s.client.Close() }

// Push sends what is due of a snapshot. The service wants a series' points five seconds apart, so a
// snapshot that comes sooner is stamped that much later, and one that comes sooner still is skipped.
func (s *Sink) Push(ctx context.Context, snapshot core.Snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.intake.Accept(ctx, snapshot); err != nil {
		return fmt.Errorf("gcm: %w", err)
	}
	stamp, ok := s.stamp(snapshot)
	if !ok {
		return nil
	}
	due := s.cadence.Due(snapshot)
	series := delivery.Convert(s.intake, due, s.newEncoder(snapshot, stamp).encode)
	series = delivery.Remaining(&s.progress, snapshot, series)

	sent, err := s.send(ctx, stamp, delivery.Values(series))
	delivery.Advance(&s.progress, snapshot, series, sent)
	s.cadence.Record(snapshot, due, sent == len(series))
	if err != nil {
		s.cadence.Doubt()
	}
	return err
}

// send goes on past points that the service refuses one by one, and counts them as sent:
// they must neither cost the rest nor bring it on every tick.
func (s *Sink) send(ctx context.Context, stamp time.Time, series []*monitoringpb.TimeSeries) (sent int, err error) {
	var errs []error
	anyStored := false
	for batch := range slices.Chunk(series, maxSeries) {
		err := s.client.CreateTimeSeries(ctx, &monitoringpb.CreateTimeSeriesRequest{Name: "projects/" + s.config.Project, TimeSeries: batch})
		if err == nil {
			s.last, s.stored, anyStored = stamp, stamp, true
			sent += len(batch)
			continue
		}
		failure, judged, partly := s.diagnose(err)
		errs = append(errs, fmt.Errorf("gcm: %w", failure))
		anyStored = anyStored || partly
		if partly {
			s.stored = stamp
		}
		if partly || failure.Class == delivery.Unknown {
			s.last = stamp
		}
		if !judged || !anyStored {
			return sent, errors.Join(errs...)
		}
		sent += len(batch)
	}
	return sent, errors.Join(errs...)
}

func (s *Sink) stamp(snapshot core.Snapshot) (time.Time, bool) {
	// The service keeps microseconds of the wall clock.
	now := snapshot.Time.Truncate(time.Microsecond)
	if s.last.Sub(now) > maxAhead {
		// The clock stepped back from a time that the service would hardly have taken. If it did, it refuses
		// what comes now, and nothing counts twice.
		s.last = s.stored
	}
	earliest := s.last.Add(spacing)
	switch early := earliest.Sub(now); {
	case early <= 0:
		return now, true
	case early <= spacing, snapshot.Final && early <= maxAhead:
		return earliest, true
	case early > 2*spacing:
		s.intake.WarnOnce("clock_stepped_back", s.last.String(),
			"the clock stepped back; pushes pause until it passes the last time sent", "time", s.last)
	}
	return time.Time{}, false
}
