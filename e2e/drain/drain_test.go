//go:build linux

package drain

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// The jobs outlast a timeout of one second as they would Sidekiq's default of 25.
func TestSidekiq(t *testing.T) { checkLibrary(t, sidekiq(t, "-t", "1"), 2*stopTimeout) }

func sidekiq(t *testing.T, flags ...string) library {
	ruby := testenv.Tool(t, "sidekiq", "ruby")
	debian := filepath.Join(ruby, "..", "..", "debian", "usr")
	return library{
		env:     []string{"GEM_PATH=" + filepath.Join(debian, "share", "rubygems-integration", "all")},
		work:    append([]string{ruby, filepath.Join(debian, "bin", "sidekiq"), "-r", "./sidekiq_app.rb", "-c", "2"}, flags...),
		enqueue: []string{ruby, "sidekiq_app.rb"},
	}
}

// checkLibrary shrinks a fleet from 6 tasks to 2 and then deploys, with every slot busy. Jobs go on for so long into each drain.
func checkLibrary(t *testing.T, l library, outlast time.Duration) {
	const jobs = 60
	command := build(t)
	busyFleet := func(t *testing.T, wrapper ...string) *fleet {
		f := newFleet(t, l, wrapper...)
		f.enqueue(jobs)
		f.Scale(6)
		f.awaitBusy(6 * slots)
		return f
	}
	var group sync.WaitGroup
	defer group.Wait()
	group.Go(func() {
		t.Run("without exec", func(t *testing.T) {
			f := busyFleet(t)
			f.Scale(2)
			f.await("the scale-in", f.Steady)
			assert.GreaterOrEqual(t, f.unfinished(false), 4*slots)
			before := f.unfinished(false)
			f.Deploy()
			f.await("the deployment", f.Steady)
			assert.Greater(t, f.unfinished(false), before)
		})
	})
	t.Run("with exec", func(t *testing.T) {
		f := busyFleet(t, command, "exec", "--poll-seconds", "1", "--")
		drain := func(soFar int) {
			f.await("the surplus drains", func() bool { return strings.Count(f.logged(), "event=draining") >= soFar })
			time.Sleep(outlast)
			checkMemory(t, f)
			started, _ := f.jobs()
			f.release(started...)
			f.await("the service is steady", f.Steady)
			f.awaitBusy(2 * slots)
			assert.Equal(t, soFar, strings.Count(f.logged(), "event=draining"))
			require.Zero(t, f.unfinished(false), "jobs were interrupted")
		}
		f.Scale(2)
		drain(4)
		f.Deploy()
		drain(6)

		var all []string
		for number := range jobs {
			all = append(all, strconv.Itoa(number))
		}
		f.release(all...)
		f.await("every job has finished", func() bool { _, finished := f.jobs(); return len(finished) >= jobs })
		started, finished := f.jobs()
		assert.ElementsMatch(t, all, started, "each job starts once")
		assert.ElementsMatch(t, all, finished)
		assert.NotContains(t, f.logged(), "event=signal_not_handled")
	})
}

func build(t *testing.T) string {
	program := filepath.Join(t.TempDir(), "scalesignal")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", program, "./cmd/scalesignal")
	build.Dir = testenv.Root(t)
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return program
}

// checkMemory reads what is resident, the program's own pages included.
func checkMemory(t *testing.T, f *fleet) {
	most := 0
	for _, process := range f.processes() {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
		require.NoError(t, err)
		resident := regexp.MustCompile(`VmRSS:\s+(\d+) kB`).FindSubmatch(status)
		require.NotNil(t, resident)
		kilobytes, err := strconv.Atoi(string(resident[1]))
		require.NoError(t, err)
		most = max(most, kilobytes*1024)
	}
	t.Logf("exec holds %.1f MB", float64(most)/1e6)
	assert.Less(t, most, 40_000_000)
}
