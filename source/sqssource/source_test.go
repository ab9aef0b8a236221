package sqssource_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/source/sqssource"
)

const (
	emailsURL    = "https://sqs.eu-west-1.amazonaws.com/123456789012/emails"
	sessionToken = "a-session-token"
)

func attributes(visible, inFlight, delayed any) string {
	return fmt.Sprintf(`{"Attributes":{"ApproximateNumberOfMessages":"%v","ApproximateNumberOfMessagesNotVisible":"%v",`+
		`"ApproximateNumberOfMessagesDelayed":"%v"}}`, visible, inFlight, delayed)
}

// server gives every request one answer, and notes each as "operation region body".
type server struct {
	*httptest.Server
	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, status int, queryError, body string) *server {
	s := &server{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		input, _ := io.ReadAll(r.Body)
		region := strings.Split(r.Header.Get("Authorization"), "/")[2]
		s.mu.Lock()
		s.requests = append(s.requests, fmt.Sprintf("%s %s %s", r.Header.Get("X-Amz-Target"), region, input))
		s.mu.Unlock()
		w.Header().Set("X-Amzn-Query-Error", queryError)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *server) config() aws.Config {
	return aws.Config{Region: "us-west-2", BaseEndpoint: &s.URL, Credentials: credentials.NewStaticCredentialsProvider("id", "secret", sessionToken)}
}

func read(t *testing.T, config aws.Config, queues ...sqssource.Queue) ([]core.QueueDepth, error) {
	source, err := sqssource.New(config, sqssource.Config{Queues: queues})
	require.NoError(t, err)
	return source.Depth(t.Context())
}

func TestAURLGivesTheNameAndRegionAndNeedsOneRequest(t *testing.T) {
	for host, region := range map[string]string{
		"sqs.eu-west-1.amazonaws.com":                        "eu-west-1",
		"sqs.cn-north-1.amazonaws.com.cn":                    "cn-north-1",
		"sqs.us-gov-west-1.amazonaws.com":                    "us-gov-west-1",
		"sqs-fips.us-east-2.amazonaws.com":                   "us-east-2",
		"sqs.ap-southeast-2.api.aws":                         "ap-southeast-2",
		"vpce-0a-us-east-1.sqs.eu-west-2.vpce.amazonaws.com": "eu-west-2",
		"eu-central-1.queue.amazonaws.com":                   "eu-central-1",
		"queue.amazonaws.com":                                "us-east-1",
		"127.0.0.1:4566":                                     "us-west-2",
	} {
		server := serve(t, http.StatusOK, "", attributes(5, 2, 1))
		url := "https://" + host + "/123456789012/emails"
		depths, err := read(t, server.config(), sqssource.Queue{URL: url + "/"})
		require.NoError(t, err)
		assert.Equal(t, []core.QueueDepth{{Queue: "emails", Queued: 5, Running: 2, Other: map[string]int64{"delayed": 1}}}, depths)
		require.Len(t, server.requests, 1)
		assert.Contains(t, server.requests[0], "AmazonSQS.GetQueueAttributes "+region)
		assert.Contains(t, server.requests[0], `"`+url+`"`)
	}
}

func TestANameIsLookedUpOnce(t *testing.T) {
	server := serve(t, http.StatusOK, "", `{"QueueUrl":"`+emailsURL+`",`+attributes(1, 0, 0)[1:])
	source, err := sqssource.New(server.config(), sqssource.Config{Queues: []sqssource.Queue{{Name: "emails"}}})
	require.NoError(t, err)
	assert.Empty(t, server.requests)
	for range 3 {
		_, err := source.Depth(t.Context())
		require.NoError(t, err)
	}
	require.Len(t, server.requests, 4)
	assert.Contains(t, server.requests[0], "GetQueueUrl us-west-2")
	assert.Contains(t, server.requests[3], emailsURL)
}

func TestMaxParallelIsACeilingOnDemand(t *testing.T) {
	for _, c := range []struct{ visible, inFlight, queued, running, blocked int64 }{
		{0, 0, 0, 0, 0}, {1, 1, 1, 1, 0}, {9, 0, 3, 0, 6}, {9, 1, 2, 1, 7}, {9, 3, 0, 3, 9}, {9, 10, 0, 3, 16},
	} {
		depths, err := read(t, serve(t, http.StatusOK, "", attributes(c.visible, c.inFlight, 0)).config(), sqssource.Queue{URL: emailsURL + ".fifo", MaxParallel: 3})
		require.NoError(t, err)
		assert.Equal(t, []core.QueueDepth{{Queue: "emails.fifo", Queued: c.queued, Running: c.running,
			Other: map[string]int64{"delayed": 0, "blocked": c.blocked}}}, depths)
	}
}

func TestWorkersThatDeleteOnReceiptHideTheirJobs(t *testing.T) {
	config := sqssource.Config{Queues: []sqssource.Queue{{URL: emailsURL}}, DeletesOnReceipt: true}
	source, err := sqssource.New(serve(t, http.StatusOK, "", attributes(5, 2, 0)).config(), config)
	require.NoError(t, err)
	depths, err := source.Depth(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []core.QueueDepth{{Queue: "emails", Queued: 7, RunningUnknown: true, Other: map[string]int64{"delayed": 0}}}, depths)
}

func TestOnlyAFIFOQueueWithoutACeilingIsDoubted(t *testing.T) {
	source, err := sqssource.New(serve(t, http.StatusOK, "", "").config(), sqssource.Config{Queues: []sqssource.Queue{
		{Name: "emails"}, {Name: "few.fifo", MaxParallel: 2}, {Name: "open.fifo"},
	}})
	require.NoError(t, err)
	doubts, err := source.Doubts(t.Context())
	require.NoError(t, err)
	require.Len(t, doubts, 1)
	assert.Contains(t, doubts[0], `"open.fifo"`)
}

func TestAFailedReadNamesItsFix(t *testing.T) {
	refusal := func(code string) string {
		return `{"__type":"com.amazonaws.sqs#` + code + `","message":"x-amz-security-token:` + sessionToken + `"}`
	}
	for _, c := range []struct {
		status                 int
		queryError, body, want string
	}{
		{400, "AWS.SimpleQueueService.NonExistentQueue;Sender", refusal("QueueDoesNotExist"), "check the queue's name, account and region"},
		{403, "AccessDenied;Sender", refusal("AccessDeniedException"), "allow this role sqs:GetQueueAttributes"},
		{403, "SignatureDoesNotMatch;Sender", refusal("InvalidSignatureException"), "credentials are current"},
		{403, "RequestThrottled;Sender", refusal("RequestThrottled"), "busy or failing"},
		{503, "", "", "busy or failing"},
		{200, "", `{}`, "no count for ApproximateNumberOfMessages:"},
		{200, "", attributes(1, "", 0), "no count for ApproximateNumberOfMessagesNotVisible"},
		{200, "", attributes(-1, 0, 0), "no count"},
		{200, "", "<html>", "the endpoint"},
		{200, "", strings.Repeat(" ", 2<<20) + attributes(1, 0, 0), "endpoint"},
	} {
		depths, err := read(t, serve(t, c.status, c.queryError, c.body).config(), sqssource.Queue{URL: emailsURL})
		require.ErrorContains(t, err, c.want)
		require.ErrorContains(t, err, `queue "emails" in eu-west-1`)
		assert.NotContains(t, err.Error(), sessionToken)
		assert.Nil(t, depths)
	}

	_, err := read(t, serve(t, 403, "AccessDenied;Sender", refusal("AccessDeniedException")).config(), sqssource.Queue{Name: "emails"})
	require.ErrorContains(t, err, "allow this role sqs:GetQueueUrl")

	closed := serve(t, http.StatusOK, "", "")
	closed.Close()
	_, err = read(t, closed.config(), sqssource.Queue{URL: emailsURL})
	require.ErrorContains(t, err, "VPC endpoint for SQS")

	config := serve(t, http.StatusOK, "", "").config()
	config.Credentials = endpointcreds.New(closed.URL, func(o *endpointcreds.Options) { o.Retryer = aws.NopRetryer{} })
	_, err = read(t, config, sqssource.Queue{URL: emailsURL})
	require.ErrorContains(t, err, "give the task a task role")
}

func TestAHungCredentialsFetchIsGivenUp(t *testing.T) {
	var fetches atomic.Int32
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fetches.Add(1) <= 2 { // the SDK tries again by itself, after the first read has returned
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
		_, _ = io.WriteString(w, `{"AccessKeyId":"id","SecretAccessKey":"secret"}`)
	}))
	t.Cleanup(issuer.Close)
	config := serve(t, http.StatusOK, "", attributes(1, 0, 0)).config()
	config.Credentials = aws.NewCredentialsCache(endpointcreds.New(issuer.URL))
	source, err := sqssource.New(config, sqssource.Config{Queues: []sqssource.Queue{{URL: emailsURL}}})
	require.NoError(t, err)

	require.Eventually(t, func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		_, err := source.Depth(ctx)
		return err == nil
	}, 10*time.Second, time.Millisecond)
}

func TestNewRefusesWhatItCannotRead(t *testing.T) {
	for want, queues := range map[string][]sqssource.Queue{
		"Config.Queues is empty":        nil,
		"or neither":                    {{}},
		"both a URL and a name":         {{URL: emailsURL, Name: "emails"}},
		`123456789012:emails" is not a`: {{URL: "arn:aws:sqs:eu-west-1:123456789012:emails"}},
		`"emails" is not a queue's URL`: {{URL: "emails"}},
		`012/" is not a queue's URL`:    {{URL: "https://sqs.eu-west-1.amazonaws.com/123456789012/"}},
		"may hold a password":           {{URL: "https://id:hunter2@sqs.eu-west-1.amazonaws.com/123456789012/emails"}},
		"AWS_ENDPOINT_URL_SQS":          {{URL: "http://127.0.0.1:4566/123456789012/emails"}},
		"or give it as a URL":           {{Name: emailsURL}},
		"set AWS_REGION":                {{Name: "emails"}},
		`MaxParallel of queue "emails"`: {{URL: emailsURL, MaxParallel: -1}},
		`two queues are named "emails"`: {{URL: emailsURL}, {URL: strings.Replace(emailsURL, "west-1", "west-2", 1)}},
	} {
		_, err := sqssource.New(aws.Config{}, sqssource.Config{Queues: queues})
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
