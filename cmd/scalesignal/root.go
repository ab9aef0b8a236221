package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/internal/release"
)

// platform is how the watcher reaches the outside, which tests replace so as to need no credentials.
type platform struct {
	openSink func(context.Context) (cloudSink, error)
	listen   func(network, address string) (net.Listener, error)
}

func newRootCommand(p platform) *cobra.Command {
	root := &cobra.Command{
		Use:           "scalesignal",
		Short:         "Size a fleet of queue workers from how long a job may wait",
		Version:       release.Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, command.CommandPath())
	})
	root.AddCommand(
		newRunCommand(p),
		newCheckCommand(p),
		newStatusCommand(),
		newExecCommand(),
		newCostCommand(),
		newSimulateCommand(),
		newTuneCommand(),
	)
	return root
}

// execute returns the exit status.
func execute(ctx context.Context, root *cobra.Command) int {
	status, err := 0, root.ExecuteContext(ctx)
	if exit, ok := errors.AsType[exitStatus](err); ok {
		status, err = exit.status, exit.cause
	} else if err != nil {
		status = 1
	}
	if err != nil {
		root.PrintErrln("Error:", hideCredentials(err.Error()))
	}
	return status
}

// noArguments is cobra.NoArgs without quoting the argument, which may be a misplaced secret.
func noArguments(command *cobra.Command, args []string) error {
	if len(args) > 0 {
		return errors.New(command.CommandPath() + " takes only flags; see --help")
	}
	return nil
}
