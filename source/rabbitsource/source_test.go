package rabbitsource_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/rabbitsource"
)

// The answers have the shapes that RabbitMQ 4.2 gives. broker_test.go asks the broker itself.
const (
	password = "hunter/2"

	busy = `{"arguments":{"x-queue-type":"classic"},"consumer_details":[{"ack_required":true,"active":true,"prefetch_count":6}],"message_stats":{"ack":2},` +
		`"messages_ready":11,"messages_unacknowledged":6,"name":"emails","state":"running","type":"classic"}`
	unserved = `{"arguments":{"x-queue-type":"quorum"},"consumer_details":[],"message_stats":[],"messages_ready":20,"messages_unacknowledged":0,` +
		`"name":"emails","state":"running","type":"quorum"}`
	singleActive = `{"arguments":{"x-queue-type":"classic","x-single-active-consumer":true},"consumer_details":[{"ack_required":true,"active":true,"prefetch_count":6},` +
		`{"ack_required":true,"active":false,"prefetch_count":6}],"messages_ready":14,"messages_unacknowledged":6,"name":"emails","state":"running","type":"classic"}`
	justDeclared = `{"arguments":{"x-queue-type":"classic"},"consumer_details":[],"name":"emails","state":"running","type":"classic"}`
	notFound     = `{"error":"Object Not Found","reason":"Not Found"}`
)

func edited(answer, old, replacement string) string {
	if !strings.Contains(answer, old) {
		panic("no " + old)
	}
	return strings.Replace(answer, old, replacement, 1)
}

func serve(t *testing.T, handler http.HandlerFunc) (url string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return strings.Replace(server.URL, "://", "://watcher:hunter%2F2@", 1)
}

// replay gives one answer for the queue "emails", and has nothing else.
func replay(t *testing.T, config rabbitsource.Config, status int, answer string) *rabbitsource.Source {
	config.Queues = []string{"emails"}
	config.URL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.EscapedPath() != "/api/queues/%2F/emails" {
			http.Error(w, notFound, http.StatusNotFound)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	})
	source, err := rabbitsource.New(config)
	require.NoError(t, err)
	return source
}

func TestDepth(t *testing.T) {
	type config = rabbitsource.Config
	blocked := func(jobs int64) map[string]int64 { return map[string]int64{"blocked": jobs} }
	for _, c := range []struct {
		name, answer string
		config       config
		want         core.QueueDepth
		doubt        string
	}{
		{"no acknowledgements yet", unserved, config{}, core.QueueDepth{Queued: 20}, ""},
		{"slots unknown", busy, config{}, core.QueueDepth{Queued: 11, Running: 6, Ended: 2, EndedKnown: true}, "a consumer's slots"},
		{"prefetched", busy, config{ConsumerSlots: 2}, core.QueueDepth{Queued: 15, Running: 2, Ended: 2, EndedKnown: true}, ""},
		{"spare slots", busy, config{ConsumerSlots: 8}, core.QueueDepth{Queued: 11, Running: 6, Ended: 2, EndedKnown: true}, ""},
		{"a consumer just died", edited(unserved, `ged":0`, `ged":6`), config{ConsumerSlots: 2}, core.QueueDepth{Queued: 26}, ""},
		{"early acknowledgements", busy, config{AcksEarly: true}, core.QueueDepth{Queued: 17, RunningUnknown: true}, ""},
		{"automatic acknowledgements", edited(edited(busy, `required":true`, `required":false`), `ged":6`, `ged":0`), config{},
			core.QueueDepth{Queued: 11, RunningUnknown: true}, "acknowledges automatically"},
		{"one active consumer", singleActive, config{ConsumerSlots: 2}, core.QueueDepth{Running: 2, Other: blocked(18)}, ""},
		{"one active consumer of unknown slots", singleActive, config{}, core.QueueDepth{Running: 6, Other: blocked(14)}, "a consumer's slots"},
		{"one active consumer wanted", edited(unserved, `{"x-queue`, `{"x-single-active-consumer":true,"x-queue`), config{},
			core.QueueDepth{Queued: 1, Other: blocked(19)}, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			source := replay(t, c.config, http.StatusOK, c.answer)
			depths, err := source.Depth(t.Context())
			require.NoError(t, err)
			c.want.Queue = "emails"
			depths[0].Workers, depths[0].WorkersKnown, depths[0].Slots = 0, false, 0 // the broker's tests have these
			assert.Equal(t, []core.QueueDepth{c.want}, depths)

			doubts, err := source.Doubts(t.Context())
			require.NoError(t, err)
			assert.Len(t, doubts, min(len(c.doubt), 1))
			assert.Contains(t, strings.Join(doubts, ""), c.doubt)
		})
	}
}

func TestAFailedReadNamesItsFix(t *testing.T) {
	for _, c := range []struct {
		status       int
		answer, want string
	}{
		{200, justDeclared, "has no counts"},
		{200, edited(busy, `"messages_ready":11,`, ""), "has no counts"},
		{200, edited(busy, `"messages_unacknowledged":6`, `"messages_unacknowledged":null`), "has no counts"},
		{200, edited(unserved, `"consumer_details":[],`, ""), "disable_metrics_collector"},
		{200, edited(unserved, "running", "minority"), `its state is "minority"`},
		{200, edited(unserved, `"type":"quorum"`, `"type":"stream"`), "it is a stream"},
		{200, `{}`, "not the management API's"},
		{200, "<html>" + password, "not the management API's"},
		{200, strings.Repeat(" ", 5<<20) + busy, "not the management API's"},
		{404, notFound, "check both names"},
		{401, `{"error":"not_authorized","reason":"Not_Authorized"}`, "check the user and password"},
		{401, `{"error":"not_authorised","reason":"Not management user"}`, `the tag "management"`},
		{401, `{"error":"not_authorised","reason":"User not authorised to access virtual host"}`, "a permission entry"},
		{502, password, "502 Bad Gateway"},
	} {
		depths, err := replay(t, rabbitsource.Config{}, c.status, c.answer).Depth(t.Context())
		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, `queue "emails" of virtual host "/"`)
		assert.NotContains(t, err.Error(), "hunter")
		assert.Nil(t, depths)
	}
}

func TestNamesStayTextAndAPastedURLWorks(t *testing.T) {
	const name = "a/b?c#d %"
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		user, given, _ := r.BasicAuth()
		assert.Equal(t, "watcher:"+password, user+":"+given)
		assert.Equal(t, "/rabbit/api/queues/%2Fshop/a%2Fb%3Fc%23d%20%25", r.URL.EscapedPath())
		_, _ = io.WriteString(w, edited(busy, "emails", name))
	})
	for _, end := range []string{"", "/", "/api", "/api/\n", "/#/queues"} {
		source, err := rabbitsource.New(rabbitsource.Config{URL: url + "/rabbit" + end, VirtualHost: "/shop", Queues: []string{name, name}})
		require.NoError(t, err)
		depths, err := source.Depth(t.Context())
		require.NoError(t, err)
		assert.Len(t, depths, 1)
	}
}

func TestNewRefusesWhatItCannotRead(t *testing.T) {
	const url = "http://watcher:hunter2@127.0.0.1:15672"
	queues := []string{"emails"}
	for _, c := range []struct {
		config rabbitsource.Config
		want   string
	}{
		{rabbitsource.Config{Queues: queues}, "Config.URL is malformed"},
		{rabbitsource.Config{URL: "http://watcher:hunter%2@127.0.0.1", Queues: queues}, "percent-encode"},
		{rabbitsource.Config{URL: "http://watcher:12/hunter@127.0.0.1", Queues: queues}, "percent-encode"},
		{rabbitsource.Config{URL: "amqp://watcher:hunter2@127.0.0.1", Queues: queues}, "not the workers' AMQP URL"},
		{rabbitsource.Config{URL: "http://127.0.0.1", Queues: queues}, "has no user"},
		{rabbitsource.Config{URL: url}, "Config.Queues is empty"},
		{rabbitsource.Config{URL: url, Queues: []string{""}}, "an empty name"},
		{rabbitsource.Config{URL: url, Queues: queues, ConsumerSlots: -1}, "Config.ConsumerSlots is -1"},
		{rabbitsource.Config{URL: url, Queues: queues, AcksEarly: true, AcksLate: true}, "both set"},
		{rabbitsource.Config{URL: url, Queues: queues, AMQPURL: "amqp://watcher:hunter2@127.0.0.1:1"}, "Config.AMQPURL is malformed"},
	} {
		_, err := rabbitsource.New(c.config)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), "hunter")
	}
}
