// Package azure pushes snapshots to Azure Monitor, as rows of a Log Analytics table.
//
// Each point is a row with the columns TimeGenerated, Fleet, Instance, Name, Labels, Statistic and Value.
// Counters and histograms are cumulative since StartTime, so a duplicate row is harmless. A histogram's
// Value is its sum, beside Count, Bounds and Counts. Read each instance's newest row, then take the
// maximum or the sum.
//
// Demand's three terms go out on every tick and the rest once a minute. Running jobs, leases and
// cluster.store.readable also go when they leave or reach zero. The last push zeroes the instance
// gauges, so that a stopped worker does not linger in a sum.
//
// The caller needs the role Monitoring Metrics Publisher on the data collection rule.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/monitor/ingestion/azlogs"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/reply"
	"github.com/scalesignal/scalesignal/sink/internal/delivery"
)

const (
	sinkName      = "azure"
	defaultStream = "Custom-ScaleSignal"
)

// Config configures a [Sink].
type Config struct {
	// Endpoint is the logs ingestion URL of a data collection endpoint or rule. It is required.
	Endpoint string
	// RuleID is the data collection rule's immutable id, which begins "dcr-". It is required.
	RuleID string
	// Stream is the rule's input stream. It defaults to "Custom-ScaleSignal".
	Stream string
	// ClientOptions sets the transport, and the cloud, which defaults to Endpoint's.
	// Retries are always off: the next tick is the retry.
	ClientOptions azcore.ClientOptions
	// Logger is told of points that cannot be sent. It defaults to the sampler's.
	Logger *slog.Logger
}

// Sink is a [core.Sink] for Azure Monitor. It serves one sampler.
type Sink struct {
	config Config
	client *azlogs.Client

	mu       sync.Mutex
	intake   *delivery.Intake
	cadence  delivery.Cadence
	progress delivery.Progress
	last     time.Time
}

// New returns a sink that uploads with credential.
func New(credential azcore.TokenCredential, config Config) (*Sink, error) {
	config.Stream = cmp.Or(config.Stream, defaultStream)
	if err := config.validate("Config.Endpoint", "Config.RuleID", "Config.Stream"); err != nil {
		return nil, err
	}
	if credential == nil {
		return nil, errors.New("azure: the credential is nil: pass one from azidentity, or use FromEnv")
	}
	options := azlogs.ClientOptions{ClientOptions: config.ClientOptions}
	options.Retry.MaxRetries = -1
	if options.Cloud.ActiveDirectoryAuthorityHost == "" && options.Cloud.Services == nil {
		options.Cloud = cloudOf(config.Endpoint)
	}
	if options.Transport == nil {
		options.Transport = newHTTPClient()
	}
	options.Transport = reply.Client{Next: options.Transport}
	client, err := azlogs.NewClient(config.Endpoint, markedCredential{credential}, &options)
	if err != nil {
		return nil, fmt.Errorf("azure: check Config.ClientOptions.Cloud: %w", err)
	}
	return &Sink{config: config, client: client, intake: delivery.NewIntake(sinkName, config.Logger)}, nil
}

// FromEnv returns a sink for SCALESIGNAL_AZURE_ENDPOINT, SCALESIGNAL_AZURE_RULE_ID and
// SCALESIGNAL_AZURE_STREAM, with azidentity's default credential. AZURE_CLIENT_ID names a user-assigned
// identity. The endpoint tells whether the cloud is the public one, Azure Government or Azure China.
func FromEnv(context.Context) (*Sink, error) {
	const endpoint, ruleID, stream = "SCALESIGNAL_AZURE_ENDPOINT", "SCALESIGNAL_AZURE_RULE_ID", "SCALESIGNAL_AZURE_STREAM"
	get := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	config := Config{Endpoint: get(endpoint), RuleID: get(ruleID), Stream: cmp.Or(get(stream), defaultStream)}
	if err := config.validate(endpoint, ruleID, stream); err != nil {
		return nil, err
	}
	credential, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
		ClientOptions: azcore.ClientOptions{Cloud: cloudOf(config.Endpoint)},
	})
	if err != nil {
		return nil, fmt.Errorf("azure: find a credential; check the AZURE_* variables: %w", err)
	}
	return New(credential, config)
}

func (c Config) validate(endpointField, ruleField, streamField string) error {
	const wantEndpoint = `use the logs ingestion URL, as in "https://orders-a1b2.westeurope-1.ingest.monitor.azure.com"`
	var errs []error
	if strings.ContainsAny(c.Endpoint, "@?") { // the value is not shown, as such parts hold secrets
		errs = append(errs, fmt.Errorf("azure: %s has a user or a query: %s", endpointField, wantEndpoint))
	} else if u, err := url.Parse(c.Endpoint); err != nil || u.Scheme != "https" || u.Host == "" {
		errs = append(errs, fmt.Errorf("azure: %s is %.200q: %s", endpointField, c.Endpoint, wantEndpoint))
	}
	if !regexp.MustCompile(`^dcr-[\w-]+$`).MatchString(c.RuleID) {
		errs = append(errs, fmt.Errorf(`azure: %s is %.200q: use the rule's immutable id, which begins "dcr-", not its name or resource id`, ruleField, c.RuleID))
	}
	if !regexp.MustCompile(`^Custom-[\w-]+$`).MatchString(c.Stream) {
		errs = append(errs, fmt.Errorf(`azure: %s is %.200q: use the rule's input stream, which begins "Custom-"`, streamField, c.Stream))
	}
	return errors.Join(errs...)
}

// Name is the sink's name in logs and metrics.
func (*Sink) Name() string { return sinkName }

// String says where the sink sends.
func (s *Sink) String() string {
	return fmt.Sprintf("Azure Monitor stream %s of rule %s at %s", s.config.Stream, s.config.RuleID, s.config.Endpoint)
}

// Push sends what is due of a snapshot.
func (s *Sink) Push(ctx context.Context, snapshot core.Snapshot) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.intake.Accept(ctx, snapshot); err != nil {
		return fmt.Errorf("azure: %w", err)
	}
	stamp, due := s.stamp(snapshot.Time), s.cadence.Due(snapshot)
	rows := delivery.Convert(s.intake, due, func(point core.Point) ([]byte, string, error) { return encodeRow(snapshot, stamp, point) })
	rows = delivery.Remaining(&s.progress, snapshot, rows)

	var err error
	sent := 0
	for _, batch := range delivery.Batches(delivery.Values(rows), maxRequestBytes, func(row []byte) int { return len(row) + len(",") }) {
		if err = s.upload(ctx, batch); err != nil {
			break
		}
		sent += len(batch)
	}
	delivery.Advance(&s.progress, snapshot, rows, sent)
	s.cadence.Record(snapshot, due, err == nil)
	return err
}

// stamp keeps rows in order through a tie or a small step back, since readers take the newest.
// After a larger step the clock is believed, or the rows would stay in the future.
func (s *Sink) stamp(now time.Time) time.Time {
	stamp := now.UTC().Truncate(time.Millisecond)
	if behind := s.last.Sub(stamp); behind >= 0 && behind < 30*time.Second {
		stamp = s.last.Add(time.Millisecond)
	}
	s.last = stamp
	return stamp
}
