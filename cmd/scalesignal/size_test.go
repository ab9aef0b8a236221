package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/test/bufconn"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
)

const (
	sizeToken = "5d1e0c7a94b3"
	bearer    = "Bearer " + sizeToken
)

var sizingFlags = []string{"--target-wait-seconds=140", "--slots-per-instance=8"}

// A virtualWatcher is run as its flags and variables configure it, but with its store and its port in memory.
type virtualWatcher struct {
	*terminal
	store  coretest.Source
	config core.Config
	client *http.Client
}

func startVirtualWatcher(t *testing.T, token string, flags ...string) *virtualWatcher {
	v := &virtualWatcher{terminal: newTerminal(t, clouds.CloudWatch)}
	t.Setenv("PORT", "8080")
	t.Setenv(sizeTokenVariable, token)
	command := withSettings(&cobra.Command{Run: func(*cobra.Command, []string) {}})
	command.SetArgs(append(flags, "--fleet=orders", "--source=sql", "--sql-query=unused", "--store-url=postgres://127.0.0.1/unused"))
	require.NoError(t, command.Execute())

	port, err := portFromEnv()
	require.NoError(t, err)
	w, err := openWatcher(t.Context(), v.platform, &v.stderr)
	require.NoError(t, err)
	w.store.Close()
	w.store.source, v.config = doubter{&v.store}, w.config

	listener := bufconn.Listen(1 << 16)
	v.platform.listen = func(string, string) (net.Listener, error) { return listener, nil }
	v.client = &http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
	}}
	stopped := make(chan error)
	go func() { stopped <- w.serve(context.Background(), t.Context().Done(), v.platform, port) }()
	t.Cleanup(func() {
		assert.NoError(t, <-stopped)
		assert.NotContains(t, v.stderr.String(), sizeToken)
	})
	return v
}

func (v *virtualWatcher) request(method, path, authorization string) (status int, body string) {
	request, err := http.NewRequest(method, "http://127.0.0.1"+path, nil)
	require.NoError(v.t, err)
	request.Header.Set("Authorization", authorization)
	response, err := v.client.Do(request)
	require.NoError(v.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(v.t, err)
	return response.StatusCode, string(text)
}

// expectSize lets time pass, and then asks both the port and the cloud.
func (v *virtualWatcher) expectSize(after time.Duration, want int, why string) {
	v.t.Helper()
	time.Sleep(after)
	status, body := v.request(http.MethodGet, "/size", bearer)
	require.Equal(v.t, http.StatusOK, status, why)
	var size map[string]any
	require.NoError(v.t, json.Unmarshal([]byte(body), &size))
	assert.EqualValues(v.t, want, size["instances"], why)
	assert.NotEmpty(v.t, size["reason"])
	assert.Subset(v.t, v.cloud.Reading("orders", time.Now()), map[string]float64{core.MetricDesiredInstances: float64(want)}, why)
}

func (v *virtualWatcher) expectNoSize(after time.Duration, why string) {
	v.t.Helper()
	time.Sleep(after)
	status, body := v.request(http.MethodGet, "/size", bearer)
	assert.Equal(v.t, http.StatusServiceUnavailable, status, why)
	assert.True(v.t, json.Valid([]byte(body)))
	assert.NotContains(v.t, body, "instances")
}

func TestAWatcherAloneSizesAFleetFromZeroAndBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, sizeToken+"\n", sizingFlags...)
		v.expectNoSize(time.Second, "it is young")
		v.expectSize(15*time.Minute, 0, "nothing has happened")

		v.store.Set(core.QueueDepth{Queue: "mail", Queued: 1, OldestQueued: 5 * time.Second})
		v.expectSize(2*time.Minute, 1, "one job wakes the fleet")
		v.store.Set(core.QueueDepth{Queue: "mail", Running: 55})
		v.expectSize(10*time.Minute, 7, "55 jobs fill seven workers of 8 slots")

		v.store.Fail(errors.New("connection refused"))
		v.expectNoSize(15*time.Second, "the store is down")
		v.store.Fail(nil)
		v.store.Set()
		v.expectSize(20*time.Minute, 0, "the work is done")

		for _, series := range v.cloud.Series() {
			assert.NotRegexp(t, `^instance\.`, series.Name)
		}
	})
}

func TestEachSizingFlagReachesTheSampler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, "", "--target-wait-seconds=200", "--slots-per-instance=6", "--startup-seconds=45", "--job-seconds=0.25",
			"--hold-seconds=90", "--target-utilization=0.5", "--max-instances=30", `--per-queue={"mail":{"slots":2}}`)
		assert.Equal(t, 6, v.config.Slots)
		assert.Equal(t, &core.Sizing{
			TargetWait: 200 * time.Second, Startup: 45 * time.Second, JobDuration: 250 * time.Millisecond, Hold: 90 * time.Second,
			TargetUtilization: 0.5, Max: 30, PerQueue: map[string]core.QueueSizing{"mail": {Slots: 2}},
		}, v.config.Sizing)
	})
}

func TestEveryRouteButTheHealthCheckWantsTheToken(t *testing.T) {
	for _, c := range []struct {
		token, method, path, authorization string
		status                             int
		body                               string
	}{
		{"", http.MethodGet, "/size", "", http.StatusOK, "ok\n"},
		{"", http.MethodGet, "/size", "Bearer ", http.StatusOK, "ok\n"},
		{sizeToken, http.MethodGet, "/", "", http.StatusOK, "ok\n"},
		{sizeToken, http.MethodPost, "//health/../z", "", http.StatusOK, "ok\n"},
		{sizeToken, http.MethodGet, "/size", "", http.StatusUnauthorized, ""},
		{sizeToken, http.MethodGet, "/status", "", http.StatusUnauthorized, ""},
		{sizeToken, http.MethodGet, "/metrics", "", http.StatusUnauthorized, ""},
		{"", http.MethodGet, "/status", "", http.StatusOK, "ok\n"},
		{"", http.MethodGet, "/metrics", "", http.StatusOK, "ok\n"},
		{sizeToken, http.MethodGet, "/size", bearer + "0", http.StatusUnauthorized, ""},
		{sizeToken, http.MethodGet, "/size", "Basic " + sizeToken, http.StatusUnauthorized, ""},
		{sizeToken, http.MethodPost, "/size", bearer, http.StatusMethodNotAllowed, ""},
		{sizeToken, http.MethodHead, "/size", "bearer " + sizeToken, http.StatusServiceUnavailable, ""},
	} {
		synctest.Test(t, func(t *testing.T) {
			status, body := startVirtualWatcher(t, c.token, sizingFlags...).request(c.method, c.path, c.authorization)
			assert.Equal(t, c.status, status, "%+v", c)
			assert.Equal(t, c.body, body, "%+v", c)
		})
	}
}

func TestAUselessTokenIsRefusedAndNotShown(t *testing.T) {
	for want, c := range map[string]struct{ token, port, target string }{
		"but PORT is not":                   {sizeToken, "", "140"},
		"(--target-wait-seconds) is not":    {sizeToken, "8080", ""},
		`no spaces, and leave out "Bearer"`: {bearer, "8080", "140"},
	} {
		term := newTerminal(t, clouds.CloudWatch)
		t.Setenv(sizeTokenVariable, c.token)
		t.Setenv("PORT", c.port)
		assert.Equal(t, 1, term.run("run", "--target-wait-seconds="+c.target))
		assert.Contains(t, term.stderr.String(), want)
		assert.Zero(t, term.run("run", "--help"))
		assert.NotContains(t, term.stderr.String()+term.stdout.String(), sizeToken)
	}
}

func TestCheckWithATargetWantsRunningJobs(t *testing.T) {
	const noSize, unproven = "There is no size yet", "not known to count running jobs"
	check := func(depths ...core.QueueDepth) (string, error) {
		term := newTerminal(t, clouds.CloudWatch)
		config := core.Config{Slots: 8, Queues: []string{"mail"}, Sizing: &core.Sizing{TargetWait: 140 * time.Second}}
		err := checkSource(term, config, func(context.Context) ([]core.QueueDepth, error) { return depths, nil })
		assert.Equal(t, 1, term.cloud.Traffic().Requests, "the cloud is tried either way")
		assert.NotContains(t, term.stdout.String(), core.MetricDesiredInstances)
		return term.stdout.String(), err
	}

	_, err := check(core.QueueDepth{Queue: "mail", RunningUnknown: true})
	require.ErrorContains(t, err, `gave none for queue "mail": use a source that counts them, or unset SCALESIGNAL_TARGET_WAIT`)

	out, err := check(core.QueueDepth{Queue: "mail", Queued: 500}, core.QueueDepth{Queue: "another fleet's", RunningUnknown: true})
	require.NoError(t, err)
	assert.Contains(t, out, noSize)
	assert.NotContains(t, out, unproven)

	out, err = check()
	require.NoError(t, err)
	assert.Contains(t, out, unproven)
}

type sourceWithoutRunning struct{ coretest.Source }

func (*sourceWithoutRunning) RunningUnknown() bool { return true }

func TestCheckKnowsThatAnEmptyStoreCannotCountRunningJobs(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	err := checkStore(term, core.Config{Slots: 8, Sizing: &core.Sizing{TargetWait: 140 * time.Second}}, &sourceWithoutRunning{})
	require.ErrorContains(t, err, "gave none for any queue")
	assert.Contains(t, term.stdout.String(), core.MetricQueued)
	assert.NotContains(t, term.stdout.String(), core.MetricRunning)
}
