//go:build linux && live

package drain

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// Each library has its default settings, and the jobs outlast Sidekiq's timeout of 25 s.
func TestOnDefaultSettings(t *testing.T) {
	const outlast = 30 * time.Second
	t.Run("Sidekiq", func(t *testing.T) { checkLibrary(t, sidekiq(t), outlast) })
	t.Run("Celery", func(t *testing.T) {
		python := testenv.Tool(t, "celery", "python")
		checkLibrary(t, library{
			env:     []string{"PYTHONDONTWRITEBYTECODE=1"},
			work:    []string{python, "-m", "celery", "-A", "celery_app", "worker", "--concurrency", "2"},
			enqueue: []string{python, "celery_app.py"},
		}, outlast)
	})
	t.Run("BullMQ", func(t *testing.T) {
		node := testenv.Tool(t, "bullmq", "node")
		script := []string{node, "bullmq.js"}
		checkLibrary(t, library{env: []string{"NODE_PATH=" + filepath.Join(node, "..", "..", "node_modules")}, work: script, enqueue: script}, outlast)
	})
}
