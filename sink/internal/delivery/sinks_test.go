package delivery_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/sink/azure/azuretest"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/gcm"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// eachSink runs test on each real sink, with logger as its own, and the fake that it sends to.
func eachSink(t *testing.T, logger *slog.Logger, test func(t *testing.T, name string, sink core.Sink, cloud sinktest.Fake)) {
	run := func(name string, cloud sinktest.Fake, sink core.Sink, err error) {
		t.Run(name, func(t *testing.T) {
			t.Cleanup(cloud.Close)
			require.NoError(t, err)
			test(t, name, sink, cloud)
		})
	}
	aws := cloudwatchtest.NewServer(sinktest.Config{})
	awsSink, err := cloudwatch.New(aws.AWSConfig(), cloudwatch.Config{Logger: logger})
	run("cloudwatch", aws, awsSink, err)

	google := gcmtest.NewServer(sinktest.Config{})
	googleSink, err := gcm.New(t.Context(), gcm.Config{Project: gcmtest.Project, Logger: logger}, google.ClientOptions()...)
	run("gcm", google, googleSink, err)

	monitor := azuretest.NewServer(sinktest.Config{})
	monitorSink, err := azure.New(monitor.Credential(), azure.Config{
		Endpoint: monitor.Endpoint(), RuleID: azuretest.RuleID, ClientOptions: monitor.ClientOptions(), Logger: logger,
	})
	run("azure", monitor, monitorSink, err)
}

func flush(t *testing.T, sink core.Sink, logger *slog.Logger) error {
	sampler, err := core.New(core.Config{Fleet: "orders", Slots: 1, Sinks: []core.Sink{sink}, Logger: cmp.Or(logger, slog.New(slog.DiscardHandler))})
	require.NoError(t, err)
	t.Cleanup(func() { _ = sampler.Shutdown(context.Background()) })
	return sampler.Flush(t.Context())
}

func TestAFailedRequestMatchesItsClassAlone(t *testing.T) {
	causes := map[error]func(sinktest.Fake){
		core.ErrRefused:        func(cloud sinktest.Fake) { cloud.SetFault(sinktest.Deny) },
		core.ErrThrottled:      func(cloud sinktest.Fake) { cloud.SetFault(sinktest.Throttle) },
		core.ErrOutcomeUnknown: func(cloud sinktest.Fake) { cloud.SetFault(sinktest.ServerError) },
		core.ErrNotDelivered:   sinktest.Fake.Close,
	}
	for want, cause := range causes {
		t.Run(want.Error(), func(t *testing.T) {
			eachSink(t, nil, func(t *testing.T, name string, sink core.Sink, cloud sinktest.Fake) {
				cause(cloud)
				err := flush(t, sink, nil)
				require.ErrorContains(t, err, name+": "+want.Error()+"; ")
				for class := range causes {
					assert.Equal(t, errors.Is(want, class), errors.Is(err, class), "is %q in: %v", class, err)
				}
			})
		})
	}
}

// withNaN wraps a sink, and gives it a point to warn of.
type withNaN struct{ core.Sink }

func (w withNaN) Push(ctx context.Context, snapshot core.Snapshot) error {
	snapshot.Points = append([]core.Point{{Name: "broken", Kind: core.Gauge, Statistic: core.Maximum, Value: math.NaN()}}, snapshot.Points...)
	return w.Sink.Push(ctx, snapshot)
}

func (w withNaN) Close() error {
	if closer, ok := w.Sink.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func TestASinkWithoutALoggerUsesTheSamplers(t *testing.T) {
	eachSink(t, nil, func(t *testing.T, name string, sink core.Sink, _ sinktest.Fake) {
		var log strings.Builder
		require.NoError(t, flush(t, withNaN{sink}, slog.New(slog.NewTextHandler(&log, nil))))
		assert.Contains(t, log.String(), `point" fleet=orders sink=`+name+" metric=broken")
	})
}

func TestASinksOwnLoggerWinsAndNamesTheFleet(t *testing.T) {
	var own, samplers strings.Builder
	eachSink(t, slog.New(slog.NewTextHandler(&own, nil)), func(t *testing.T, name string, sink core.Sink, _ sinktest.Fake) {
		require.NoError(t, flush(t, withNaN{sink}, slog.New(slog.NewTextHandler(&samplers, nil))))
		assert.Contains(t, own.String(), `point" fleet=orders sink=`+name+" metric=broken")
		assert.Empty(t, samplers.String())
	})
}
