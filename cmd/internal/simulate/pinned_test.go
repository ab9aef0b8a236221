package simulate

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

var update = flag.Bool("update", false, "write the pinned results anew")

// Any change to a policy, a sink or the model shows here. If it is meant, run `make figures`, which
// checks the goals on many seeds and pins the new results.
func TestPinnedResults(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("other processors fuse and round floating-point operations differently")
	}
	var got strings.Builder
	for _, platform := range Platforms() {
		for i, name := range []string{
			"burst", "crash", "from-zero", "wait burst", "wait jump", "wait cron", "wait from-zero", "wait random", "watcher two-queues", "watcher heavy",
		} {
			config, words := DefaultConfig(platform), strings.Fields(name)
			config.Seed = uint64(i + 1)
			w, err := workload.Scenario(words[len(words)-1], config.Seed)
			require.NoError(t, err)
			config.Adopt(w, func(string) bool { return false })
			if len(words) > 1 {
				config.TargetWaitSeconds, config.Watcher = float64(config.StartupSeconds+80), words[0] == "watcher"
			}
			r := mustRun(t, config, w)
			fmt.Fprintf(&got, "%s %s seed %d: wait %v, p95 %v, size %d to %d, final %d, minutes %v, turns %d, interrupted %d\n",
				platform, name, config.Seed, r.MeanWaitSeconds, r.P95WaitSeconds, r.LowestInstances, r.PeakInstances,
				r.FinalInstances, r.InstanceMinutes, r.DirectionChanges, r.JobsInterrupted)
		}
	}
	const file = "testdata/pinned.txt"
	if *update {
		require.NoError(t, os.WriteFile(file, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(file)
	require.NoError(t, err)
	assert.Equal(t, string(want), got.String())
}
