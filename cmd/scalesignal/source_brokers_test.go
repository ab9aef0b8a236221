package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

const sqsAccount = "https://sqs.eu-west-1.amazonaws.com/123456789012/"

// scriptedSQS has 12 messages visible and 3 in flight in every queue, and looks names up only if it may.
// The SDK gets static credentials, so that it looks for none.
func scriptedSQS(t *testing.T, mayLookUp bool) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !mayLookUp && r.Header.Get("X-Amz-Target") != "AmazonSQS.GetQueueAttributes" {
			http.Error(w, `{"__type":"AccessDeniedException"}`, http.StatusForbidden)
			return
		}
		_, _ = io.WriteString(w, `{"QueueUrl":"`+sqsAccount+`mail","Attributes":{"ApproximateNumberOfMessages":"12",`+
			`"ApproximateNumberOfMessagesNotVisible":"3","ApproximateNumberOfMessagesDelayed":"0"}}`)
	}))
	t.Cleanup(server.Close)
	none := filepath.Join(t.TempDir(), "none")
	for variable, value := range map[string]string{
		"AWS_ENDPOINT_URL_SQS": server.URL, "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_CONFIG_FILE": none, "AWS_SHARED_CREDENTIALS_FILE": none, "AWS_PROFILE": "", "AWS_REGION": "", "AWS_DEFAULT_REGION": "",
		"AWS_IGNORE_CONFIGURED_ENDPOINT_URLS": "false",
	} {
		t.Setenv(variable, value)
	}
}

func dryCheck(t *testing.T, source string, flags ...string) (status int, output string) {
	term := newTerminal(t, clouds.CloudWatch)
	status = term.run(append([]string{"check", "--dry-run", "--fleet=orders", "--source=" + source}, flags...)...)
	return status, strings.Join(strings.Fields(term.stdout.String()+term.stderr.String()), " ")
}

func TestSQSNeedsOnlyItsURLs(t *testing.T) {
	scriptedSQS(t, false)
	urls := "--sqs-queue-urls=" + sqsAccount + "mail, " + sqsAccount + "ledger.fifo/,\r\n"
	for _, c := range []struct {
		flags  []string
		status int
		want   string
	}{
		{[]string{urls}, 0, "cluster.jobs.queued 24 "},
		{[]string{urls}, 0, `Warning: Queue "ledger.fifo" runs one job at a time`},
		{[]string{urls, "--queues=mail"}, 0, "cluster.jobs.queued 12 "},
		{[]string{urls, "--sqs-max-parallel=ledger.fifo = 4"}, 0, "cluster.jobs.queued 13 "},
		{[]string{urls, "--sqs-deletes=on-receipt"}, 0, "cluster.jobs.queued 30 "},
		{[]string{urls, "--sqs-deletes=later"}, 1, "use one of after-job, on-receipt"},
		{[]string{urls, "--target-wait-seconds=60", "--slots-per-instance=4"}, 1, "(--sqs-deletes) is not set, and SQS cannot show it"},
		{[]string{urls, "--target-wait-seconds=60", "--slots-per-instance=4", "--sqs-deletes=on-receipt"}, 1, "delete each message after its job"},
		{[]string{urls, "--target-wait-seconds=60", "--slots-per-instance=4", "--sqs-deletes=after-job"}, 0, "cluster.jobs.running 6 "},
		{[]string{urls, "--queues=mail,ledger"}, 1, `has "ledger", but no URL`},
		{[]string{urls, "--sqs-max-parallel=ledger=4"}, 1, `has "ledger=4"`},
		{[]string{urls, "--sqs-max-parallel=4"}, 1, `as in "orders.fifo=4"`},
		{[]string{"--queues=mail"}, 1, "set AWS_REGION"},
		{nil, 1, "SCALESIGNAL_SQS_QUEUE_URLS (--sqs-queue-urls) is not set"},
	} {
		status, output := dryCheck(t, "sqs", c.flags...)
		assert.Equal(t, c.status, status, output)
		assert.Contains(t, output, c.want)
	}
}

func TestSQSLooksUpNames(t *testing.T) {
	scriptedSQS(t, true)
	t.Setenv("AWS_REGION", "eu-west-1")
	status, output := dryCheck(t, "sqs", "--queues=mail")
	require.Zero(t, status, output)
	assert.Contains(t, output, "cluster.jobs.queued 12 ")
}

func TestRabbitMQTakesItsSettings(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != "hunter/2" || r.URL.Path != "/api/queues/shop/mail" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"consumer_details":[{"ack_required":true,"active":true,"prefetch_count":6}],`+
			`"messages_ready":11,"messages_unacknowledged":6,"name":"mail","state":"running","type":"classic"}`)
	}))
	t.Cleanup(server.Close)
	url := "--store-url=" + strings.Replace(server.URL, "://", "://watcher:hunter%2F2@", 1)
	for flags, want := range map[string]string{
		"--queues=mail --rabbitmq-vhost=shop":                                                                       "cluster.jobs.queued 11 ",
		"--queues=mail --rabbitmq-vhost=shop --rabbitmq-consumer-slots=2":                                           "cluster.jobs.queued 15 ",
		"--queues=mail --rabbitmq-vhost=shop --rabbitmq-acks-early --target-wait-seconds=60 --slots-per-instance=4": "acknowledge each job when it ends",
		"--queues=mail": `virtual host "/": not found`,
		"--queues=mail --store-url=amqp://watcher:hunter2@127.0.0.1": "the management API's",
		"": "name the queues to read",
	} {
		_, output := dryCheck(t, "rabbitmq", strings.Fields(url+" "+flags)...)
		assert.Contains(t, output, want)
		assert.NotContains(t, output, "hunter")
	}
}
