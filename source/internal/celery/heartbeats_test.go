package celery

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// A trial has one pool, and a clock that is given in seconds.
type trial struct{ heard *heartbeats }

func newTrial() trial { return trial{newHeartbeats(time.Unix(0, 0))} }

func (t trial) hear(second int64, kind, worker string, freq, active, processed int) {
	t.heard.hear(time.Unix(second, 0), fmt.Appendf(nil,
		`{"type": "worker-%s", "hostname": %q, "pid": 1, "timestamp": %d, "freq": %d, "active": %d, "processed": %d}`,
		kind, worker, second, freq, active, processed))
}

func (t trial) report(second int64) Report {
	return t.heard.report(time.Unix(second, 0), func(string) string { return "all" })
}

func (t trial) at(second int64) Pool { return t.report(second).Pools["all"] }

func TestAWorkerIsGoneWhenItSaysSoAndOtherwiseOnlySilent(t *testing.T) {
	trial := newTrial()
	trial.hear(1, "heartbeat", "paused", 2, 1, 1)
	trial.hear(1, "heartbeat", "stopped", 2, 1, 1)
	assert.Len(t, trial.at(3).Live, 2)
	trial.hear(4, "offline", "stopped", 2, 0, 1)
	assert.Len(t, trial.at(21).Live, 1)
	assert.Empty(t, trial.at(22).Live)
	assert.Equal(t, []Worker{{"paused", 1, time.Unix(1, 0)}}, trial.at(60).Silent)
	assert.EqualValues(t, 1, trial.at(60).Ended, "what departed workers finished still counts")
}

func TestNothingIsKnownUntilTheSlowestWorkerWouldBeHeard(t *testing.T) {
	trial := newTrial()
	assert.NotEmpty(t, trial.report(2).Deaf)
	assert.Empty(t, trial.report(3).Deaf)
	trial.hear(5, "heartbeat", "slow", 60, 1, 1)
	assert.NotEmpty(t, trial.report(89).Deaf)
	assert.Empty(t, trial.report(90).Deaf)
}

func TestEndedIgnoresThePastAndSurvivesARestart(t *testing.T) {
	trial := newTrial()
	trial.hear(0, "heartbeat", "worker", 2, 2, 1000)
	trial.hear(2, "heartbeat", "worker", 2, 2, 1003)
	trial.hear(3, "online", "worker", 2, 0, 0)
	trial.hear(5, "heartbeat", "worker", 2, 1, 5)
	assert.EqualValues(t, 3+4, trial.at(5).Ended)
	assert.Empty(t, trial.at(5).Misheard, "a restart is not a second worker")
}

func TestTheLengthOfTasksFollowsFromTheirCounts(t *testing.T) {
	trial := newTrial()
	for second := 0; second <= 60; second += 2 {
		trial.hear(int64(second), "heartbeat", "worker", 2, 4, 4+second/10*4)
	}
	assert.Equal(t, 10*time.Second, trial.at(60).TaskLength)
}

func TestWorkersThatAreHeardOnlyBetweenTasksAreNoticed(t *testing.T) {
	trial := newTrial()
	trial.hear(1, "heartbeat", "solo", 2, 0, 0)
	trial.hear(3, "heartbeat", "solo", 2, 0, 7)
	trial.hear(13, "heartbeat", "solo", 2, 0, 7)
	trial.hear(23, "heartbeat", "solo", 2, 0, 8)
	assert.Empty(t, trial.at(600).Misheard, "short tasks, a pause without tasks and one late heartbeat prove nothing")
	trial.hear(601, "heartbeat", "solo", 2, 0, 9)
	assert.Contains(t, trial.at(601).Misheard, "--pool solo")
	trial.hear(603, "heartbeat", "prefork", 2, 1, 1)
	assert.Empty(t, trial.at(603).Misheard, "a task can be heard after all")
}
