package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/cmd/internal/drain"
	"github.com/scalesignal/scalesignal/cmd/internal/supervise"
	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/logqueue"
	"github.com/scalesignal/scalesignal/internal/settings"
	"github.com/scalesignal/scalesignal/internal/surplus"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsapi"
)

var (
	drainSignal = settings.Setting{Name: "signal", Variable: "SCALESIGNAL_DRAIN_SIGNAL",
		Meaning: "the signal on which the worker takes no more jobs and exits when it has none, such as TERM, QUIT or USR1"}
	drainLimit = settings.Setting{Name: "drain_limit_seconds", Variable: "SCALESIGNAL_DRAIN_LIMIT", Kind: settings.Seconds,
		Min: 1, Max: drain.MaxLimit.Seconds(), Default: drain.DefaultLimit.Seconds(), Meaning: "how long jobs may go on after that signal"}
	drainPoll = settings.Setting{Name: "poll_seconds", Variable: "SCALESIGNAL_DRAIN_POLL", Kind: settings.Seconds,
		Min: 1, Max: 300, Default: surplus.DefaultInterval.Seconds(), Meaning: "the least time between reads of the ECS service"}
)

// An exitStatus is an error that asks for a status other than 1. Its cause may be nil, and then nothing is printed.
type exitStatus struct {
	status int
	cause  error
}

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d: %v", e.status, e.cause) }

func newExecCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "exec [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a worker so that ECS stops it only once its jobs have ended",
		Long: `Protects the ECS task, and runs the command. When the service has no more need of the task,
it sends the worker TERM, waits for it to exit, and only then lets ECS stop the task. Sidekiq is quieted first.
It passes on signals and the exit status, and reaps orphans. Off ECS it only runs the command.
Each flag overrides the environment variable in brackets.`,
		RunE: runWorker,
	}
	command.Flags().SetInterspersed(false) // what follows the command is the worker's
	for _, s := range []settings.Setting{drainSignal, drainLimit, drainPoll} {
		command.Flags().String(s.Flag(), "", fmt.Sprintf("%s [%s]", s.Help(), s.Variable))
	}
	return command
}

func runWorker(command *cobra.Command, args []string) error {
	// A log that blocks must not keep a signal from the worker.
	logger := new(logqueue.Queue).Wrap(slog.New(slog.NewTextHandler(command.ErrOrStderr(), nil)))
	config := supervise.Config{Command: args, Logger: logger}
	keeper := drain.Config{Now: time.Now, Logger: logger}

	var errs []error
	// The environment is the worker's too, so a flag is not written to it.
	read := func(s settings.Setting, parse func(text string) (allowed string)) {
		if text := strings.TrimSpace(cmp.Or(command.Flag(s.Flag()).Value.String(), os.Getenv(s.Variable))); text != "" {
			if allowed := parse(text); allowed != "" {
				errs = append(errs, fmt.Errorf("%s (--%s) is %.50q: %s", s.Variable, s.Flag(), text, allowed))
			}
		}
	}
	read(drainSignal, func(text string) (allowed string) {
		var known bool
		if config.Signal, known = supervise.SignalNamed(strings.TrimPrefix(strings.ToUpper(text), "SIG")); !known {
			return "use " + drainSignal.Meaning
		}
		return ""
	})
	readSeconds := func(s settings.Setting, into *time.Duration) {
		read(s, func(text string) string {
			seconds, allowed := s.Parse(text)
			*into = time.Duration(seconds * float64(time.Second))
			return allowed
		})
	}
	readSeconds(drainLimit, &keeper.Limit)
	readSeconds(drainPoll, &keeper.Interval)
	if errs != nil {
		return errors.Join(errs...)
	}

	if uri := os.Getenv("ECS_AGENT_URI"); uri != "" {
		keeper.Name, keeper.Agent, keeper.Service = uri, ecsagent.New(uri, nil), ecsapi.New(ecsapi.Config{})
		config.Keeper = drain.New(keeper)
	}
	status, err := supervise.Run(config)
	return exitStatus{status, err}
}
