//go:build !linux

package supervise

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
)

// SignalNamed takes any name here, where nothing drains.
func SignalNamed(string) (syscall.Signal, bool) { return syscall.SIGTERM, true }

// run is for a developer's machine.
func run(path string, config Config) (int, error) {
	if config.Keeper != nil {
		config.Logger.Warn("scalesignal: only Linux tasks can drain, so this one is not protected", "event", "protection_failed")
	}
	cmd := exec.Command(path, config.Command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		return cannotRun(config.Command[0], err)
	}
	go func() {
		for received := range signals {
			if received != os.Interrupt { // the terminal sends that to both
				_ = cmd.Process.Signal(received) // it may have gone
			}
		}
	}()
	err := cmd.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			return statusSignalled + int(status.Signal()), nil
		}
		return exit.ExitCode(), nil
	} else if err != nil {
		return 1, err
	}
	return 0, nil
}
