package supervise

import (
	"cmp"
	"errors"
	"log/slog"
	"os"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// A worker is the command's process or, if that was a wrapper which a drain has killed, the processes that it left.
// The methods reap and stopQuietSidekiq also take a nil worker, which has not started.
type worker struct {
	pids   []int
	status int
	logger *slog.Logger

	drainSignal        syscall.Signal
	draining, quieting bool
	quieted            []int
	// sent has the signals that the worker has had, and ours those that nobody else has asked for since.
	sent, ours map[syscall.Signal]bool
}

// start gives the worker a process group of its own, or a terminal would send each signal to it and to us.
func start(path string, config Config) (*worker, error) {
	foreground, err := unix.IoctlGetUint32(0, unix.TIOCGPGRP)
	pid, err := syscall.ForkExec(path, config.Command, &syscall.ProcAttr{
		Env: os.Environ(), Files: []uintptr{0, 1, 2},
		Sys: &syscall.SysProcAttr{Setpgid: true, Foreground: err == nil && int(foreground) == unix.Getpgrp()},
	})
	if err != nil {
		return nil, err
	}
	return &worker{
		pids: []int{pid}, logger: config.Logger, drainSignal: config.Signal,
		sent: map[syscall.Signal]bool{}, ours: map[syscall.Signal]bool{},
	}, nil
}

func (w *worker) exited() bool { return len(w.pids) == 0 }

func (w *worker) send(signal syscall.Signal) {
	w.sent[signal] = true
	for _, pid := range w.pids {
		_ = unix.Kill(pid, signal) // it may have just gone
	}
}

// sendOnce and forward see to it that a drain's SIGTERM and that of ECS reach the worker as one.
// RQ, for one, kills its job on the second.
func (w *worker) sendOnce(signal syscall.Signal) {
	if !w.sent[signal] {
		w.ours[signal] = true
		w.send(signal)
	}
}

func (w *worker) forward(signal syscall.Signal) {
	if !w.ours[signal] {
		w.send(signal)
	}
	delete(w.ours, signal)
}

func (w *worker) drain() {
	w.draining = true
	if w.quieting = w.drainSignal == 0 && len(findSidekiqs()) > 0; w.quieting {
		w.stopQuietSidekiq()
	} else {
		w.sendOnce(cmp.Or(w.drainSignal, unix.SIGTERM))
	}
}

// stopQuietSidekiq holds SIGTERM back until no job runs, since Sidekiq abandons its jobs 25 s after it.
// A longer timeout would do harm: when ECS does stop a busy task, SIGKILL would come before the jobs were handed back.
func (w *worker) stopQuietSidekiq() {
	if w == nil || !w.quieting {
		return
	}
	w.quieting = false
	for _, process := range findSidekiqs() {
		if !slices.Contains(w.quieted, process.pid) {
			w.quieted = append(w.quieted, process.pid)
			_ = unix.Kill(process.pid, unix.SIGTSTP) // it may have just gone
		}
		w.quieting = w.quieting || !process.quiet || process.busy
	}
	if !w.quieting {
		w.sendOnce(unix.SIGTERM)
	}
}

// reap collects every child that has ended, orphans too, and reports whether the worker has.
func (w *worker) reap() bool {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if pid <= 0 && !errors.Is(err, unix.EINTR) {
			return w != nil && w.exited()
		}
		if w != nil && slices.Contains(w.pids, pid) {
			w.ended(pid, status)
		}
	}
}

// ended follows a drain past a wrapper, such as a script without "exec", that dies of the signal and leaves the real worker running.
func (w *worker) ended(pid int, status unix.WaitStatus) {
	w.pids = slices.DeleteFunc(w.pids, func(other int) bool { return other == pid })
	if !status.Signaled() {
		w.status = status.ExitStatus()
		return
	}
	w.status = statusSignalled + int(status.Signal())
	if !w.draining || !w.sent[status.Signal()] {
		return
	}
	for _, orphan := range processTree()[os.Getpid()] {
		if !slices.Contains(w.pids, orphan) {
			w.pids = append(w.pids, orphan)
			_ = unix.Kill(orphan, status.Signal()) // it may have just gone
		}
	}
	if w.exited() {
		w.logger.Warn("scalesignal: the worker died of the signal to drain, so any job that it had was interrupted; "+
			"handle that signal, as with worker.close() in BullMQ", "event", "signal_not_handled", "signal", unix.SignalName(status.Signal()))
	}
}

// kill ends what is left of the worker, and returns its status.
func (w *worker) kill() int {
	if w.exited() {
		return w.status
	}
	w.send(unix.SIGKILL)
	return statusSignalled + int(unix.SIGKILL)
}
