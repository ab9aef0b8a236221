// Package supervise runs a worker as a container's first process should, and drains it when a [drain.Keeper] says so.
package supervise

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os/exec"
	"syscall"

	"github.com/scalesignal/scalesignal/cmd/internal/drain"
)

// The statuses that a shell gives.
const (
	statusCannotRun = 126
	statusNotFound  = 127
	statusSignalled = 128 // plus the signal's number
)

// Config configures [Run].
type Config struct {
	// Command is the program and its arguments.
	Command []string
	// Signal tells the worker to take no more jobs, and to exit when it has none. With 0 that is SIGTERM,
	// which a Sidekiq gets only once it is quiet and idle.
	Signal syscall.Signal
	// Keeper is nil off ECS.
	Keeper *drain.Keeper
	Logger *slog.Logger
}

// Run returns the status to exit with, and an error if the worker could not be run. The worker has this process's
// environment, input and output. Run takes over the process's signals and children, and may replace the process.
func Run(config Config) (status int, err error) {
	if len(config.Command) == 0 {
		return statusNotFound, errors.New(`there is no command to run: give it after "--", as in scalesignal exec -- bundle exec sidekiq`)
	}
	path, err := exec.LookPath(config.Command[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // an image's PATH may well have "bin" in it
		return cannotRun(config.Command[0], err)
	}
	return run(path, config)
}

func cannotRun(name string, err error) (int, error) {
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return statusNotFound, fmt.Errorf("the command %.200q was not found in PATH: give the program and each of its arguments as separate words", name)
	case errors.Is(err, fs.ErrNotExist):
		return statusNotFound, fmt.Errorf("the command %.200q was not found, or its interpreter was not: check the path, and a script's first line and line endings", name)
	}
	return statusCannotRun, fmt.Errorf("the command %.200q cannot be run: %w", name, err)
}
