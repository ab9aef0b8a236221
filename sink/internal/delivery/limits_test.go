package delivery_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/sink/azure/azuretest"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

type doer interface {
	Do(*http.Request) (*http.Response, error)
}

type doFunc func(*http.Request) (*http.Response, error)

func (f doFunc) Do(request *http.Request) (*http.Response, error) { return f(request) }

// eachHTTPSink runs test on the sinks that speak HTTP, with wrap around their clients.
func eachHTTPSink(t *testing.T, logger *slog.Logger, wrap func(doer) doer, test func(*testing.T, core.Sink, sinktest.Fake)) {
	t.Run("cloudwatch", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			server := cloudwatchtest.NewServer(sinktest.Config{InMemory: true})
			config := server.AWSConfig()
			config.HTTPClient = wrap(config.HTTPClient)
			sink, err := cloudwatch.New(config, cloudwatch.Config{Logger: logger})
			require.NoError(t, err)
			test(t, sink, server)
		})
	})
	t.Run("azure", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			server := azuretest.NewServer(sinktest.Config{InMemory: true})
			options := server.ClientOptions()
			options.Transport = wrap(options.Transport)
			sink, err := azure.New(server.Credential(), azure.Config{Endpoint: server.Endpoint(), RuleID: azuretest.RuleID, ClientOptions: options, Logger: logger})
			require.NoError(t, err)
			test(t, sink, server)
		})
	})
}

func TestAnEnormousReplyIsCutShort(t *testing.T) {
	var body *strings.Reader
	refuse := doFunc(func(request *http.Request) (*http.Response, error) {
		body = strings.NewReader(strings.Repeat("x", 8<<20))
		return &http.Response{
			StatusCode: http.StatusForbidden, Request: request, Body: io.NopCloser(body), ContentLength: body.Size(),
			Header: http.Header{"Smithy-Protocol": {"rpc-v2-cbor"}, "X-Ms-Error-Code": {strings.Repeat("x", 1<<20)}},
		}, nil
	})
	eachHTTPSink(t, nil, func(doer) doer { return refuse }, func(t *testing.T, sink core.Sink, _ sinktest.Fake) {
		err := flush(t, sink, nil)
		require.ErrorIs(t, err, core.ErrRefused)
		assert.LessOrEqual(t, body.Size()-int64(body.Len()), int64(1<<20))
		assert.Less(t, len(err.Error()), 5000)
	})
}

func TestAnUnfinishedPushKeepsItsProgress(t *testing.T) {
	var allowed int
	ration := func(next doer) doer {
		return doFunc(func(request *http.Request) (*http.Response, error) {
			if allowed--; allowed < 0 {
				return &http.Response{StatusCode: http.StatusTooManyRequests, Request: request, Body: http.NoBody}, nil
			}
			return next.Do(request)
		})
	}
	eachHTTPSink(t, nil, ration, func(t *testing.T, sink core.Sink, cloud sinktest.Fake) {
		snapshot := core.Snapshot{Fleet: "orders", Instance: "a"}
		for i := range 3000 { // three requests' worth
			labels := []core.Label{{Key: "shard", Value: fmt.Sprintf("%0600d", i)}}
			snapshot.Points = append(snapshot.Points, core.Point{Name: "detail", Kind: core.Gauge, Statistic: core.Maximum, Labels: labels})
		}
		for tick := range 5 {
			allowed, snapshot.Time = 1, time.Now()
			assert.Equal(t, tick < 2, sink.Push(t.Context(), snapshot) != nil, "whether tick %d fails", tick)
			time.Sleep(10 * time.Second)
		}
		samples := 0
		for _, series := range cloud.Series() {
			samples += len(series.Samples)
		}
		assert.Equal(t, []int{3000, 3000}, []int{len(cloud.Series()), samples})
	})
}

type slowWriter struct{}

func (slowWriter) Write(line []byte) (int, error) {
	time.Sleep(3 * time.Second)
	return len(line), nil
}

func TestASinksOwnLoggerStallsNoPush(t *testing.T) {
	eachHTTPSink(t, slog.New(slog.NewTextHandler(slowWriter{}, nil)), func(next doer) doer { return next }, func(t *testing.T, sink core.Sink, _ sinktest.Fake) {
		before := time.Now()
		require.NoError(t, flush(t, withNaN{sink}, nil))
		assert.LessOrEqual(t, time.Since(before), 100*time.Millisecond)
	})
}
