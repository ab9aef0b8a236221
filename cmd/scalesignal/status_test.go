package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/cmd/internal/status"
	"github.com/scalesignal/scalesignal/core"
)

func (v *virtualWatcher) status(after time.Duration) (s status.Status) {
	time.Sleep(after)
	code, body := v.request(http.MethodGet, "/status", bearer)
	require.Equal(v.t, http.StatusOK, code)
	require.NoError(v.t, json.Unmarshal([]byte(body), &s))
	return s
}

func TestAShadowSizesAndRecordsAndPublishesNothing(t *testing.T) {
	file := filepath.Join(t.TempDir(), "orders.jsonl")
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, sizeToken, append(sizingFlags, "--sink=none", "--record="+file, "--queues=mail")...)
		assert.True(t, v.config.Sizing.Shadow)
		v.store.Set(core.QueueDepth{Queue: "mail", Running: 20}, core.QueueDepth{Queue: "another fleet's", Queued: 9})
		s := v.status(10*time.Minute + 5*time.Second)
		assert.True(t, s.Shadow)
		require.NotNil(t, s.Size)
		assert.GreaterOrEqual(t, s.Size.Instances, 3)

		v.store.Fail(errors.New("refused postgres://me:hunter2@127.0.0.1/db"))
		s = v.status(10 * time.Second)
		assert.Nil(t, s.Size)
		assert.Equal(t, "store_read_failed", s.Warnings[0].Event)
		assert.NotContains(t, fmt.Sprint(s), "hunter2")
		assert.Zero(t, v.cloud.Traffic().Requests)

		recorded, err := os.ReadFile(file)
		require.NoError(t, err)
		lines := strings.Split(strings.TrimSpace(string(recorded)), "\n")
		assert.Len(t, lines, 1+len(s.History))
		assert.Contains(t, lines[1], `"started":{"source":"sql","interval_seconds":10,"target_wait_seconds":140,"slots_per_instance":8`)
		assert.Regexp(t, `^{"time":"[^"]+","size":\d,"reason":"\w+","queues":\[{"queue":"mail","running":20}\]}$`, lines[len(lines)-2])
		assert.Regexp(t, `^{"time":"[^"]+","failed":true}$`, lines[len(lines)-1])
	})
}

func TestAFullDiskStopsNoSizing(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no device that is always full")
	}
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, sizeToken, append(sizingFlags, "--record=/dev/full")...)
		v.expectSize(15*time.Minute, 0, "nothing has happened")
		assert.Equal(t, 1, strings.Count(v.stderr.String(), "no space left on device"))
	})
}

func TestARecordingThatCannotBeMadeEndsTheWatcherAtOnce(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	assert.Equal(t, 1, term.run(append(listFlags(t), "run", "--sink=none", "--record=no/such/folder.jsonl")...))
	assert.Contains(t, term.stderr.String(), `(--record) is "no/such/folder.jsonl"`)
}

type doubter struct{ core.Source }

func (doubter) Doubts(context.Context) ([]string, error) { return []string{"It may be a copy."}, nil }

func TestRunLogsAndShowsWhatCheckWarnsOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, sizeToken, append(sizingFlags, "--queues=mail,mial")...)
		v.store.Set(core.QueueDepth{Queue: "mail"})
		s := v.status(time.Hour)
		require.NoError(t, checkStore(v.terminal, core.Config{Queues: v.config.Queues}, doubter{&v.store}))
		require.Len(t, s.Warnings, 2)
		for _, warning := range s.Warnings {
			assert.Contains(t, v.stdout.String(), "Warning: "+warning.Message)
			assert.Equal(t, 1, strings.Count(v.stderr.String(), fmt.Sprintf("event=setup_doubted doubt=%q", warning.Message)))
		}
		v.store.Set(core.QueueDepth{Queue: "mial"})
		assert.Len(t, v.status(11*time.Minute).Warnings, 1, "each queue has been listed")
	})
}

func TestTheMetricsKeepAQueuesNameAsText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := startVirtualWatcher(t, sizeToken, sizingFlags...)
		v.store.Set(core.QueueDepth{Queue: `a"} 1`, Running: 3})
		time.Sleep(10 * time.Minute)
		_, body := v.request(http.MethodGet, "/metrics", bearer)
		assert.Contains(t, body, `queue="a\"} 1",state="running"} 3`)
		assert.Contains(t, body, `scalesignal_cluster_instances_desired{fleet="orders"}`)
	})
}

func TestAClientThatGoesQuietIsDropped(t *testing.T) {
	for _, sent := range []string{"", "GET / HT", "GET / HTTP/1.1\r\nHost: a\r\n\r\n", "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"} {
		synctest.Test(t, func(t *testing.T) {
			conn, err := startVirtualWatcher(t, "").client.Transport.(*http.Transport).DialContext(t.Context(), "", "")
			require.NoError(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, sent)
			require.NoError(t, errors.Join(err, conn.SetReadDeadline(time.Now().Add(2*time.Minute))))
			_, err = io.ReadAll(conn)
			assert.NoError(t, err, "%q", sent)
		})
	}
}

func TestTheStatusCommand(t *testing.T) {
	server := httptest.NewServer(port{sizeToken: sizeToken}.handler(map[string]http.HandlerFunc{
		"/status": func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, `{"fleet":"orders","size":{"instances":1,"reason":"steady"},"later":1}`)
		},
		"/moved/status": http.RedirectHandler("/status", http.StatusFound).ServeHTTP,
	}))
	defer server.Close()
	for _, c := range []struct {
		token, flags string
		code         int
		want         string
	}{
		{sizeToken, server.URL, 0, `Fleet "orders" needs 1 instance, for the jobs that keep arriving.`},
		{sizeToken, server.URL + "/size --json", 0, `"later": 1`},
		{sizeToken, server.URL + "/ --html " + filepath.Join(t.TempDir(), "a.html"), 0, "No warnings"},
		{"", server.URL, 1, "SCALESIGNAL_SIZE_TOKEN is not set"},
		{"wrong", server.URL, 1, "refused the token"},
		{sizeToken, server.URL + "/other", 1, "gave no status"},
		{sizeToken, server.URL + "/moved", 1, "answered 302"},
		{sizeToken, server.Listener.Addr().String(), 1, "as in --url http://"},
	} {
		term := newTerminal(t, clouds.CloudWatch)
		t.Setenv(sizeTokenVariable, c.token)
		assert.Equal(t, c.code, term.run(strings.Fields("status --url "+c.flags)...), c.flags)
		assert.Contains(t, term.stdout.String()+term.stderr.String(), c.want)
	}
}
