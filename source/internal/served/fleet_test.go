package served

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/core"
)

func describe(fleet *Fleet, queues ...string) (depths []core.QueueDepth) {
	for _, queue := range queues {
		depths = append(depths, core.QueueDepth{Queue: queue})
	}
	fleet.Describe(depths)
	return depths
}

func TestAFleetIsRememberedAtZero(t *testing.T) {
	var fleet Fleet
	worker := Worker{{[]string{"b", "a", "a"}, 5}, {[]string{"c"}, 1}}
	fleet.See([]Worker{worker, worker, {{[]string{"z"}, 9}}}, true)
	assert.Equal(t, []core.QueueDepth{
		{Queue: "b", Workers: 2, WorkersKnown: true, Slots: 10, Pool: "a", ServedWith: []string{"a", "c"}},
		{Queue: "c", Workers: 2, WorkersKnown: true, Slots: 2, Pool: "c", ServedWith: []string{"a", "b"}},
	}, describe(&fleet, "b", "c"))
	assert.Empty(t, fleet.Doubts([]string{"idle", "a", "c"}))
	assert.Contains(t, fleet.Doubts([]string{"idle", "a", "c", "z"})[0], `"a" and "z" have no worker in common`)

	fleet.See(nil, true)
	assert.Equal(t, []string{"b", "a", "c"}, fleet.Queues([]string{"b"}))
	assert.Equal(t, []core.QueueDepth{{Queue: "b", WorkersKnown: true, ServedWith: []string{"a", "c"}}}, describe(&fleet, "b"))
}

func TestOneUnreadableWorkerLeavesTheFactUnknown(t *testing.T) {
	var fleet Fleet
	fleet.See([]Worker{{{[]string{"a"}, 5}}, {{[]string{"a"}, 0}}}, true)
	assert.Equal(t, []core.QueueDepth{{Queue: "a", Workers: 2, WorkersKnown: true}}, describe(&fleet, "a"))
	fleet.See([]Worker{{{[]string{"a"}, 5}}}, false)
	assert.Equal(t, []core.QueueDepth{{Queue: "a"}}, describe(&fleet, "a"))
}

func TestQueuesThatAChainJoinsShareAPool(t *testing.T) {
	assert.Equal(t, map[string]string{"a": "a", "b": "a", "c": "a", "d": "a", "e": "e"}, firstSharing([][]string{{"b", "c"}, {"c", "d"}, {"a", "d"}, {"e"}}))
}
