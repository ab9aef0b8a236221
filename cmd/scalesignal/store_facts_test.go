package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
)

func TestCheckPrintsWhatTheStoreTells(t *testing.T) {
	var out strings.Builder
	require.NoError(t, printQueues(&out, source{cannotTell: "ages"}, []core.QueueDepth{
		{Queue: "idle\n", RunningUnknown: true, WorkersKnown: true},
		{Queue: "new", Queued: 1, EndedKnown: true},
		{
			Queue: "mail", Queued: 4, Running: 2, Workers: 1, WorkersKnown: true, Slots: 5, JobDuration: 1500 * time.Millisecond,
			Due: []core.DueJobs{{Jobs: 3}, {Jobs: 4}}, ServedWith: []string{"a", "b"},
		},
	}))
	assert.Equal(t, `Queues, with - for unknown:
  QUEUE     QUEUED  RUNNING  WORKERS  SLOTS  JOB LENGTH      DUE IN 10 MIN  SERVED WITH
  "mail"    4       2        1        5      1.5s            7              "a" "b"
  "new"     1       0        -        -      to be measured  -              -
  "idle\n"  0       -        0        -      -               -              -
This store cannot tell ages.
`, out.String())
}

func TestTheWrongQueuesAreDoubted(t *testing.T) {
	depths := []core.QueueDepth{
		{Queue: "mail", ServedWith: []string{"low"}}, {Queue: "low", Queued: 1, OldestQueued: time.Hour},
		{Queue: "forgotten", Queued: 1, OldestQueued: time.Hour}, {Queue: "others", Queued: 1, Running: 1, OldestQueued: time.Hour},
	}
	doubts := doubtQueues(riverSource(), []string{"mail"}, depths)
	require.Len(t, doubts, 2)
	assert.Contains(t, doubts[0], `also serve ["low"]`)
	assert.Contains(t, doubts[1], `Jobs wait in queue "forgotten"`)
	assert.Contains(t, doubtQueues(riverSource(), nil, depths)[0], "all count as this fleet's")
	assert.Empty(t, doubtQueues(sqsSource(), nil, depths))
}
