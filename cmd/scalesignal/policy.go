package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/scalesignal/scalesignal/internal/settings"
)

const (
	policyUsage = `"demand" chooses the Demand policy in place of a wait target`
	// defaultSlack is what the default target leaves after a start-up, to notice a backlog and work it off.
	defaultSlack = 80
)

// choosesWait reads the flags that choose a policy. Demand costs far more, so nobody gets it by leaving a flag out.
func choosesWait(flags *pflag.FlagSet, policy string, baseline bool) (bool, error) {
	switch {
	case policy == "":
		return !baseline, nil
	case policy != "demand":
		return false, fmt.Errorf("--policy is %.50q: use demand, or leave it out for a wait target", policy)
	case flags.Changed(settings.TargetWait.Flag()):
		return false, errors.New("--policy demand has no wait target: give either --target-wait-seconds or --policy demand")
	}
	return false, nil
}

func defaultTarget(startupSeconds int) float64 { return float64(startupSeconds + defaultSlack) }

func sayDefaultTarget(command *cobra.Command, seconds float64) {
	command.PrintErrf("Using a wait target of %g s, the start-up plus %d s. Choose with --target-wait-seconds, or --policy demand.\n", seconds, defaultSlack)
}

// refuseZeros is for the settings that are unset at 0. A user who writes a 0 means something else by it.
func refuseZeros(flags *pflag.FlagSet) error {
	for _, s := range []settings.Setting{settings.TargetWait, settings.Slots, settings.Hold, settings.TargetUtilization} {
		if flag := flags.Lookup(s.Flag()); flag != nil && flag.Changed && flag.Value.String() == "0" {
			return fmt.Errorf("--%s is 0: %s", s.Flag(), s.Check(0))
		}
	}
	return nil
}
