package sqssource

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"sync/atomic"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/hangup"
	"github.com/scalesignal/scalesignal/source/internal/ceiling"
)

const (
	exampleURL  = "https://sqs.us-east-1.amazonaws.com/123456789012/emails"
	namePattern = `[\w-]{1,80}|[\w-]{1,75}\.fifo`
)

var (
	queueName = regexp.MustCompile(`^(?:` + namePattern + `)$`)
	queuePath = regexp.MustCompile(`^(/.+/(` + namePattern + `))/?$`)
	// The region is a label of the host in every form: sqs.REGION., sqs-fips.REGION., ID.sqs.REGION.vpce. and REGION.queue.
	regionInHost = regexp.MustCompile(`(?:^|\.)sqs(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.|^([a-z]+(?:-[a-z]+)+-\d+)\.queue\.`)
)

type queue struct {
	name, region string
	maxParallel  int64
	url          atomic.Pointer[string] // nil until it has been looked up
	line         hangup.Line
}

// newQueue takes the region of the caller, and whether it has an endpoint of its own, such as an emulator.
func newQueue(given Queue, region string, hasEndpoint bool) (*queue, error) {
	q := &queue{name: given.Name, region: region, maxParallel: int64(given.MaxParallel)}
	switch {
	case (given.URL == "") == (given.Name == ""):
		return nil, errors.New("a queue has both a URL and a name, or neither: give one")
	case given.URL != "":
		if err := q.setURL(given.URL, hasEndpoint); err != nil {
			return nil, err
		}
	case !queueName.MatchString(q.name):
		return nil, fmt.Errorf("%.100q is not a queue's name: use up to 80 letters, digits, hyphens and underscores, or give it as a URL", q.name)
	}
	switch {
	case q.region == "":
		return nil, fmt.Errorf("the region of queue %q is not known: set AWS_REGION, or give its URL, as in %s", q.name, exampleURL)
	case q.maxParallel < 0:
		return nil, fmt.Errorf("MaxParallel of queue %q is %d: use a positive number, or 0 for no limit", q.name, q.maxParallel)
	}
	return q, nil
}

func (q *queue) setURL(given string, hasEndpoint bool) error {
	parsed, err := url.Parse(given)
	if err != nil || parsed.User != nil || parsed.RawQuery != "" {
		return errors.New("a queue's URL is malformed, or has a user or a query (it is not shown, as it may hold a password): use one like " + exampleURL)
	}
	path := queuePath.FindStringSubmatch(parsed.Path)
	if path == nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return fmt.Errorf("%.200q is not a queue's URL: use one like %s", given, exampleURL)
	}
	switch host := regionInHost.FindStringSubmatch(parsed.Host); {
	case host != nil:
		q.region = cmp.Or(host[1], host[2])
	case parsed.Host == "queue.amazonaws.com":
		q.region = "us-east-1"
	case !hasEndpoint: // the SDK ignores a URL's host, and would ask AWS
		return fmt.Errorf("%.200q names no region of SQS: use a URL like %s, or set AWS_ENDPOINT_URL_SQS for an emulator", given, exampleURL)
	}
	q.name = path[2]
	q.url.Store(new(parsed.Scheme + "://" + parsed.Host + path[1]))
	return nil
}

func (q *queue) depth(c counts, deletesOnReceipt bool) core.QueueDepth {
	depth := core.QueueDepth{Queue: q.name, Queued: c.visible, Running: c.inFlight, Other: map[string]int64{"delayed": c.delayed}}
	if deletesOnReceipt {
		depth.Queued, depth.Running, depth.RunningUnknown = c.visible+c.inFlight, 0, true
	}
	if q.maxParallel > 0 {
		ceiling.Apply(&depth, q.maxParallel)
	}
	return depth
}
