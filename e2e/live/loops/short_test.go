package loops

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func onNode(t *testing.T, environment, script string) library {
	node := testenv.Tool(t, environment, "node")
	return library{program: []string{node, script}, env: []string{"NODE_PATH=" + filepath.Join(node, "../../node_modules")}, slots: 1, queues: []string{"jobs"}}
}

func bullMQ(t *testing.T) library {
	l := onNode(t, "bullmq", "testdata/bullmq.cjs")
	l.url, l.flags = "redis://"+testenv.Redis(t), []string{"--source=bullmq", "--queues=jobs"}
	return l
}

// One worker would take twice the target. This loop has no time to measure in,
// so the watcher is told the start-up and the jobs' length.
func TestAShortLoop(t *testing.T) {
	s := scenario{target: time.Minute, startup: 5 * time.Second, batches: []batch{{at: 12 * time.Second, length: 2 * time.Second, perSlot: 60}}}
	lib := bullMQ(t)
	lib.flags = append(lib.flags, "--startup-seconds=5", "--job-seconds=2")
	s.check(t, s.run(t, testenv.Build(t, ".", "./cmd/scalesignal"), lib))
}
