package supervise

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scalesignal/scalesignal/cmd/internal/drain"
	"github.com/scalesignal/scalesignal/internal/guard"
)

// passedOn has the signals that others send. The rest are about this process itself.
func passedOn() []os.Signal {
	return []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGTERM,
		unix.SIGCONT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGWINCH, unix.SIGPWR,
	}
}

// SignalNamed takes a name such as "TERM", and is false unless a worker could handle that signal.
func SignalNamed(name string) (syscall.Signal, bool) {
	number := unix.SignalNum("SIG" + name)
	return number, slices.Contains(passedOn(), os.Signal(number))
}

// A supervisor is the state of the one loop that handles signals, exits and phases. That loop never waits for ECS.
type supervisor struct {
	Config
	path   string
	worker *worker // nil until it starts
	// stopping is set once the container has been told to stop, after which nothing waits for ECS to say so.
	stopping bool
}

func run(path string, config Config) (int, error) {
	if config.Keeper == nil && os.Getpid() != 1 {
		return cannotRun(config.Command[0], syscall.Exec(path, config.Command, os.Environ()))
	}
	// Orphans then come to this process even where another is the first. An old kernel only lacks that.
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	signals, children := make(chan os.Signal, 64), make(chan os.Signal, 1)
	signal.Notify(signals, passedOn()...)
	signal.Notify(children, unix.SIGCHLD)
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // or a closed log would end this process

	dropStartupPages()
	s := &supervisor{Config: config, path: path}
	keeping := keep(config)
	defer keeping.stop()
	poll := time.NewTicker(time.Second)
	defer poll.Stop()
	for {
		select {
		case phase := <-keeping.phases:
			if phase == drain.Over {
				return s.worker.kill(), nil
			}
			if err := s.enter(phase); err != nil {
				return cannotRun(config.Command[0], err)
			}
		case received := <-signals:
			if status, over := s.pass(received.(syscall.Signal)); over {
				return status, nil
			}
		case <-children:
			if !s.worker.reap() {
				continue
			}
			if s.stopping || !s.worker.draining {
				return s.worker.status, nil
			}
			keeping.workerExited()
		case <-poll.C:
			s.worker.stopQuietSidekiq()
		}
	}
}

func (s *supervisor) enter(phase drain.Phase) (err error) {
	switch {
	case phase == drain.Working:
		s.worker, err = start(s.path, s.Config)
	case phase == drain.Draining && !s.stopping:
		s.worker.drain()
	case phase == drain.Overdue:
		s.worker.sendOnce(unix.SIGTERM)
	}
	return err
}

// pass hands a signal to the worker. If there is none, one that means "stop" ends the task.
func (s *supervisor) pass(received syscall.Signal) (status int, over bool) {
	stops := received == unix.SIGTERM || received == unix.SIGINT || received == unix.SIGQUIT
	s.stopping = s.stopping || received == unix.SIGTERM
	switch {
	case s.worker == nil:
		return statusSignalled + int(received), stops
	case s.worker.exited():
		return s.worker.status, stops
	}
	s.worker.forward(received)
	return 0, false
}

// keeping runs a keeper on a goroutine of its own.
type keeping struct {
	// phases has each phase as it begins. Working comes even if the keeper panics.
	phases <-chan drain.Phase
	// workerExited may be called more than once. stop gives up the task's protection.
	workerExited, stop func()
}

func keep(config Config) keeping {
	phases := make(chan drain.Phase, drain.Over+1)
	if config.Keeper == nil {
		phases <- drain.Working
		return keeping{phases, func() {}, func() {}}
	}
	running, stop := context.WithCancel(context.Background())
	working, workerExited := context.WithCancel(running)
	last, done := drain.Starting, make(chan struct{})
	// follow steps the keeper from a phase on, until ctx ends.
	follow := func(ctx context.Context, phase drain.Phase, wait time.Duration) {
		for {
			if phase != last {
				last = phase
				phases <- phase
			}
			if phase == drain.Over || !sleep(ctx, wait) {
				return
			}
			phase, wait = config.Keeper.Step(ctx)
		}
	}
	guard.Go(func() error {
		follow(working, drain.Starting, 0)
		phase, wait := config.Keeper.WorkerExited()
		follow(running, phase, wait)
		return nil
	}, func(err error) {
		defer close(done)
		if err == nil {
			return
		}
		config.Logger.Error("scalesignal: draining has failed, and the worker goes on without it", "event", "keeper_failed", "error", err)
		if last == drain.Starting {
			phases <- drain.Working
		}
		<-working.Done()
		phases <- drain.Over
	})
	return keeping{phases, workerExited, func() {
		stop()
		<-done
	}}
}

// sleep is false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
