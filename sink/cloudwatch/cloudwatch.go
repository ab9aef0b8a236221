// Package cloudwatch pushes snapshots to Amazon CloudWatch.
//
// Metrics keep the catalog's names, with the dimension Fleet and one for each label, and never the
// instance. CloudWatch's Sum adds every sample in a period, so summed gauges go out once in each
// wall-clock minute: read them as Sum over 60 seconds, and the cluster gauges as Maximum.
// Counters and histograms go as deltas. A healthy instance makes one request a minute.
//
// While the oldest queued job has waited five seconds or more, and once after, every tick also sends
// the cluster gauges and [MetricFreeSample] at high resolution, so that a backlog shows at once.
// With [core.Config.Sizing], its backlog and an urgent size count too, and the desired size is always at high resolution.
//
// The caller needs the permission cloudwatch:PutMetricData.
package cloudwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

// The metrics that this sink adds to the catalog's.
const (
	// MetricFreeSample is one instance's free slots during a backlog. Read it as Average, never as Sum.
	MetricFreeSample = "instance.slots.free.sample"
	// MetricAllJobsEnded is instance.jobs.ended without its labels, which an alarm cannot add up.
	MetricAllJobsEnded = "instance.jobs.ended.all"
)

const (
	sinkName         = "cloudwatch"
	defaultNamespace = "ScaleSignal"
	backlogAge       = 5 * time.Second
)

// Config configures a [Sink]. The zero value is ready.
type Config struct {
	// Namespace defaults to "ScaleSignal".
	Namespace string
	// Logger is told of points that cannot be sent. It defaults to the sampler's.
	Logger *slog.Logger
}

// Sink is a [core.Sink] for CloudWatch. It serves one sampler.
type Sink struct {
	client *client

	mu       sync.Mutex
	intake   *delivery.Intake
	ledger   ledger
	minutes  minutes
	progress delivery.Progress
	backlog  bool // as last delivered
}

// New returns a sink that calls CloudWatch as awsConfig says, except that it never retries:
// a request that is sent twice is counted twice.
func New(awsConfig aws.Config, config Config) (*Sink, error) {
	namespace := cmp.Or(config.Namespace, defaultNamespace)
	if err := checkNamespace("Config.Namespace", namespace); err != nil {
		return nil, err
	}
	if awsConfig.Region == "" {
		return nil, errors.New(`cloudwatch: aws.Config.Region is "": set it, or AWS_REGION, to the region of the fleet's alarms`)
	}
	return &Sink{client: newClient(awsConfig, namespace), intake: delivery.NewIntake(sinkName, config.Logger)}, nil
}

// FromEnv returns a sink with the SDK's default credentials and region, and the namespace in
// SCALESIGNAL_CLOUDWATCH_NAMESPACE, if that is set.
func FromEnv(ctx context.Context) (*Sink, error) {
	const variable = "SCALESIGNAL_CLOUDWATCH_NAMESPACE"
	namespace := cmp.Or(strings.TrimSpace(os.Getenv(variable)), defaultNamespace)
	if err := checkNamespace(variable, namespace); err != nil {
		return nil, err
	}
	awsConfig, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("cloudwatch: load the AWS configuration: %w", err)
	}
	return New(awsConfig, Config{Namespace: namespace})
}

func checkNamespace(field, namespace string) error {
	if !regexp.MustCompile(`^[\w./#-][\w./#:-]{0,254}$`).MatchString(namespace) || strings.HasPrefix(namespace, "AWS/") {
		return fmt.Errorf(`cloudwatch: %s is %.300q: use 1 to 255 letters, digits and . - _ / # : that begin with neither ":" nor "AWS/"`, field, namespace)
	}
	return nil
}

// Name is the sink's name in logs and metrics.
func (*Sink) Name() string { return sinkName }

// String says where the sink sends.
func (s *Sink) String() string {
	return fmt.Sprintf("CloudWatch namespace %s in %s", s.client.namespace, s.client.region)
}

// Push sends what is due of a snapshot, which is often nothing. After a refusal the counts go with a
// later push. After a timeout, a broken connection or a 5xx they are not sent again, and may be lost.
func (s *Sink) Push(ctx context.Context, snapshot core.Snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.intake.Accept(ctx, snapshot); err != nil {
		return fmt.Errorf("cloudwatch: %w", err)
	}
	if previous := s.minutes.current; snapshot.Time.Before(previous) {
		s.intake.WarnOnce("clock_stepped_back", previous.String(),
			"the clock stepped back; summed gauges skip the minutes already sent", "minute", previous)
	}
	onTime := s.minutes.enter(snapshot)
	oldest, _ := snapshot.Value(core.MetricOldestQueued)
	backlog := oldest >= backlogAge.Seconds() || snapshot.Backlog || snapshot.Urgent
	plan := plan{
		snapshot: snapshot,
		minutes:  &s.minutes,
		minutely: !s.minutes.finished || snapshot.Final,
		fast:     (backlog || s.backlog) && !snapshot.Final,
		onTime:   onTime,
	}
	if !plan.minutely && !plan.fast {
		return nil
	}

	// A backlog that began is remembered at once, and one that ended only when CloudWatch knows.
	s.backlog = s.backlog || backlog
	entries := delivery.Remaining(&s.progress, snapshot, plan.entries(s.intake, &s.ledger))
	sent, err := s.send(ctx, delivery.Values(entries))
	delivery.Advance(&s.progress, snapshot, entries, sent)
	s.minutes.finished = s.minutes.finished || sent == len(entries)
	if err != nil {
		return fmt.Errorf("cloudwatch: %w", err)
	}
	s.backlog = backlog
	return nil
}

// send stops at the first failure, and reports how many entries may have reached CloudWatch.
func (s *Sink) send(ctx context.Context, entries []entry) (sent int, err error) {
	for _, batch := range delivery.Batches(entries, maxRequestBytes, entry.weight) {
		failure := s.client.put(ctx, batch)
		if failure != nil && failure.Class != delivery.Unknown {
			return sent, failure
		}
		// What may have been stored is never sent again.
		for _, e := range batch {
			e.settle()
		}
		sent += len(batch)
		if failure != nil {
			return sent, failure
		}
	}
	return sent, nil
}
