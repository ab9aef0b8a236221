package loops

import (
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/journal"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

var keep = flag.String("keep", "", "a folder in which to keep each loop's journal, logs and recording")

const (
	// mostInstances only protects the machine. A loop that is held to it has failed already.
	mostInstances = 16
	// quietLimit is well over the minutes of quiet after which a watcher says 0.
	quietLimit = 12 * time.Minute
	token      = "loops"
)

// A library is a job library's program, on a store of its own.
type library struct {
	program, env []string
	url          string
	// queues are the workers'. Each batch goes to the next.
	queues []string
	// flags are all that the watcher is told, besides the store's URL and the target. The first names the source.
	flags []string
	// slots and poll, the least time from one of a slot's jobs to the next, are for working out the need.
	slots int
	poll  time.Duration
}

type scenario struct {
	target, startup time.Duration
	batches         []batch
	// atZero has the loop begin and end with a size of 0, each of which takes minutes of quiet.
	atZero bool
}

// A batch has perSlot jobs for each slot of one worker, so that every library needs a like fleet.
type batch struct {
	at, length time.Duration
	perSlot    int
}

type outcome struct {
	p95                           []time.Duration // by batch
	need, peak, lost, interrupted int
	zeroWhileBusy                 bool
	instanceMinutes               float64
}

// need is the smallest fleet that starts every job of every batch in time, if it is asked for as the batch arrives.
func (s scenario) need(l library) (instances int) {
	for _, b := range s.batches {
		startsPerSlot := (s.target-s.startup)/max(b.length, l.poll) + 1
		instances = max(instances, int(math.Ceil(float64(b.perSlot)/float64(startsPerSlot))))
	}
	return instances
}

func (s scenario) check(t *testing.T, o outcome) {
	t.Logf("%+v", o)
	for i, p95 := range o.p95 {
		limit := s.target * 115 / 100
		if i == 0 {
			limit += s.startup // nothing is known yet
		}
		assert.LessOrEqual(t, p95, limit, "the p95 wait of batch %d", i+1)
	}
	assert.LessOrEqual(t, o.peak, max(2*o.need, 10), "the peak")
	assert.False(t, o.zeroWhileBusy, "the size was 0 while a job ran")
	assert.Zero(t, o.lost, "jobs were lost")
}

// A loop is one run of a scenario.
type loop struct {
	library
	t       *testing.T
	folder  string
	sizeURL string
}

func (s scenario) run(t *testing.T, command string, lib library) outcome {
	l := &loop{library: lib, t: t, folder: t.TempDir()}
	if *keep != "" {
		l.folder = filepath.Join(*keep, filepath.Base(t.Name()))
		require.NoError(t, os.MkdirAll(l.folder, 0o750))
	}
	journalPath := filepath.Join(l.folder, "journal")
	jobs := journal.New(t, journalPath)
	l.env = append(l.env, "STORE_URL="+l.url, "QUEUES="+strings.Join(l.queues, ","), "JOURNAL="+journalPath, "HOME="+l.folder, "PYTHONDONTWRITEBYTECODE=1",
		"AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=fake", "AWS_REGION=us-east-1", "AWS_DEFAULT_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true")
	require.NoError(t, l.send(0, batch{}))
	l.watch(command, s.target)
	workers := newFleet(t, s.startup, l.log("workers"), func() *exec.Cmd { return l.command("work") })

	if s.atZero {
		require.Eventually(t, func() bool { size, known := l.size(); return known && size.Instances == 0 }, quietLimit, time.Second, "an empty store has a size of 0")
	}

	o := outcome{need: s.need(lib)}
	began, sent, sending := time.Now(), 0, make(chan error, len(s.batches))
	for end := began.Add(s.batches[len(s.batches)-1].at + 2*s.target + quietLimit); ; time.Sleep(time.Second) {
		if i := sent; i < len(s.batches) && time.Since(began) >= s.batches[i].at {
			go func() { sending <- l.send(i, s.batches[i]) }()
			sent++
		}
		jobs.Read()
		if size, known := l.size(); known {
			o.peak, o.zeroWhileBusy = max(o.peak, size.Instances), o.zeroWhileBusy || size.Instances == 0 && jobs.Busy(time.Minute)
			if min(size.Instances, mostInstances) != workers.size() {
				t.Logf("%4.0f s: %d instances (%s), with %d jobs to do", time.Since(began).Seconds(), size.Instances, size.Reason, jobs.Unfinished())
			}
			workers.resize(min(size.Instances, mostInstances))
		}
		if len(sending) == len(s.batches) && jobs.Unfinished() == 0 && (!s.atZero || workers.size() == 0) {
			break
		}
		if !assert.True(t, time.Now().Before(end), "the loop did not end") {
			break
		}
	}
	for range s.batches {
		require.NoError(t, <-sending)
	}
	o.instanceMinutes, o.lost, o.interrupted = workers.stop().Minutes(), jobs.Unfinished(), jobs.Interrupted()
	for i := range s.batches {
		o.p95 = append(o.p95, jobs.P95(fmt.Sprint(i, "-")))
	}
	return o
}

func (l *loop) command(args ...string) *exec.Cmd {
	cmd := exec.Command(l.program[0], slices.Concat(l.program[1:], args)...)
	cmd.Env = l.env
	return cmd
}

func (l *loop) send(number int, b batch) error {
	args := []string{"send", l.queues[number%len(l.queues)], fmt.Sprint(b.length.Seconds())}
	for job := range b.perSlot * l.slots {
		args = append(args, fmt.Sprint(number, "-", job))
	}
	if output, err := l.command(args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func (l *loop) log(name string) *os.File {
	log, err := os.Create(filepath.Join(l.folder, name+".log"))
	require.NoError(l.t, err)
	l.t.Cleanup(func() { log.Close() })
	return log
}

// watch gives the watcher a fake cloud, since one without a sink takes itself for a shadow that no fleet follows.
func (l *loop) watch(command string, target time.Duration) {
	cloud := cloudwatchtest.NewServer(sinktest.Config{})
	l.t.Cleanup(cloud.Close)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(l.t, err)
	require.NoError(l.t, listener.Close())
	l.sizeURL = "http://" + listener.Addr().String() + "/size"

	args := []string{"run", "--fleet=loop", "--sink=cloudwatch", fmt.Sprint("--target-wait-seconds=", target.Seconds()), "--record=" + filepath.Join(l.folder, "reads.jsonl")}
	newFleet(l.t, 0, l.log("watcher"), func() *exec.Cmd {
		watcher := exec.Command(command, append(args, l.flags...)...)
		watcher.Env = slices.Concat(l.env, []string{
			"SCALESIGNAL_STORE_URL=" + l.url, "AWS_ENDPOINT_URL=" + cloud.URL(), "SCALESIGNAL_SIZE_TOKEN=" + token, fmt.Sprint("PORT=", listener.Addr().(*net.TCPAddr).Port),
		})
		return watcher
	}).resize(1)
}

func (l *loop) size() (size core.Size, known bool) {
	request, err := http.NewRequestWithContext(l.t.Context(), http.MethodGet, l.sizeURL, nil)
	require.NoError(l.t, err)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return size, false // the watcher is starting
	}
	defer response.Body.Close()
	if known = response.StatusCode == http.StatusOK; known {
		require.NoError(l.t, json.NewDecoder(response.Body).Decode(&size))
	}
	return size, known
}
