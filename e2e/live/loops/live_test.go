//go:build live

package loops

import (
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// apart keeps the loops from starting their workers together, which can take minutes on a small machine.
const apart = 30 * time.Second

var atZero = flag.Bool("zero", true, "begin and end each loop with a size of 0, which takes a quarter of an hour")

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "20") // the loops mostly sleep
	m.Run()
}

// TestLoops logs the table of docs/stores.md.
func TestLoops(t *testing.T) {
	s := scenario{target: 3 * time.Minute, startup: 30 * time.Second, atZero: *atZero, batches: []batch{
		{at: 3 * time.Second, length: time.Second, perSlot: 500},
		{at: 263 * time.Second, length: 40 * time.Second, perSlot: 16},
	}}
	for i := range s.batches {
		if !s.atZero {
			s.batches[i].at += time.Minute // a watcher is silent at first
		}
	}
	command := testenv.Build(t, ".", "./cmd/scalesignal")
	libraries := []struct {
		name string
		open func(*testing.T) library
	}{
		{"Sidekiq", sidekiq}, {"Sidekiq, two queues", sidekiqWithTwoQueues}, {"Celery on Redis", celeryOnRedis}, {"Celery on RabbitMQ", celeryOnRabbitMQ},
		{"Celery, prefetching one", celeryForLongTasks}, {"BullMQ", bullMQ}, {"pg-boss", pgBoss},
		{"River", river}, {"River, two queues", riverWithTwoQueues}, {"SQS on moto", sqs},
	}
	var started atomic.Int64
	rows := make([]string, len(libraries))
	t.Cleanup(func() { t.Log("\n" + strings.Join(rows, "")) })
	for i, l := range libraries {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			time.Sleep(time.Duration(started.Add(1)-1) * apart)
			lib := l.open(t)
			o := s.run(t, command, lib)
			s.check(t, o)
			model := s.simulate(t, command, lib)
			rows[i] = fmt.Sprintf("| %s | %.0f, %.0f (%.0f) | %d | %d (%d) | %.0f (%.0f) | %d |\n", l.name,
				o.p95[0].Seconds(), o.p95[1].Seconds(), model.P95, o.need, o.peak, model.Peak, o.instanceMinutes, model.InstanceMinutes, o.interrupted)
		})
	}
}

type simulated struct {
	P95             float64 `json:"p95_wait_seconds"`
	Peak            int     `json:"peak_instances"`
	InstanceMinutes float64 `json:"instance_minutes"`
}

// simulate runs the same jobs through the model of ECS. It is told the slots and the start-up.
func (s scenario) simulate(t *testing.T, command string, l library) (result simulated) {
	trace := []string{"arrival_seconds,duration_seconds\n"}
	for _, b := range s.batches {
		trace = append(trace, strings.Repeat(fmt.Sprintf("%g,%g\n", b.at.Seconds(), max(b.length, l.poll).Seconds()), b.perSlot*l.slots))
	}
	cmd := exec.Command(command, "simulate", "--platform=ecs", "--csv=-", "--json", "--less-favourable=false", "--min-instances=0", l.flags[0],
		fmt.Sprint("--target-wait-seconds=", s.target.Seconds()), fmt.Sprint("--startup-seconds=", s.startup.Seconds()), fmt.Sprint("--slots-per-instance=", l.slots))
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(trace, "")), t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(output, &result))
	require.Positive(t, result.P95*result.InstanceMinutes*float64(result.Peak), "%s", output)
	return result
}
