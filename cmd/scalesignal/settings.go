package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/internal/settings"
)

// A setting is an environment variable and the flag that overrides it.
type setting struct{ flag, variable, usage string }

var (
	fleetSetting      = fromTable(settings.Fleet)
	queuesSetting     = fromTable(settings.Queues)
	targetWaitSetting = fromTable(settings.TargetWait)

	storeURLSetting = setting{"store-url", "SCALESIGNAL_STORE_URL", "the store's URL; other users can see a flag, so prefer the variable"}
	storeCASetting  = setting{"store-ca", "SCALESIGNAL_STORE_CA", "the certificate of the store's private authority, as PEM text"}
	redisKeySetting = setting{"redis-key", "SCALESIGNAL_REDIS_KEY", `each queue's key (default "{queue}")`}

	recordSetting = setting{"record", "SCALESIGNAL_RECORD", "run: append each read's counts to this file, for simulate and tune to replay"}

	sinkSetting      = setting{"sink", "SCALESIGNAL_SINK", "cloudwatch, gcm, azure, http for a platform that asks GET /size, or none to publish nothing (default: the one whose namespace, project or endpoint is set)"}
	namespaceSetting = setting{"cloudwatch-namespace", "SCALESIGNAL_CLOUDWATCH_NAMESPACE", `cloudwatch: the namespace (default "ScaleSignal")`}
	projectSetting   = setting{"gcm-project", "SCALESIGNAL_GCM_PROJECT", "gcm: the project's id"}
	endpointSetting  = setting{"azure-endpoint", "SCALESIGNAL_AZURE_ENDPOINT", "azure: the logs ingestion URL"}
)

func fromTable(s settings.Setting) setting { return setting{s.Flag(), s.Variable, s.Help()} }

// allSettings is in the order of the help.
func allSettings() (all []setting) {
	for _, s := range settings.All() {
		all = append(all, fromTable(s))
	}
	return slices.Concat(all, []setting{sourceSetting(), storeURLSetting, storeCASetting}, settingsOfSources(), []setting{
		recordSetting,
		sinkSetting,
		namespaceSetting,
		projectSetting,
		{"gcm-location", "SCALESIGNAL_GCM_LOCATION", `gcm: the fleet's region (default "global")`},
		endpointSetting,
		{"azure-rule-id", "SCALESIGNAL_AZURE_RULE_ID", "azure: the data collection rule's immutable id"},
		{"azure-stream", "SCALESIGNAL_AZURE_STREAM", `azure: the rule's input stream (default "Custom-ScaleSignal")`},
	})
}

// withSettings adds the flags. They are copied into the environment, so that the watcher is configured
// by the very code that configures the workers. No variable becomes a default, which --help would print.
func withSettings(command *cobra.Command) *cobra.Command {
	flags, all := command.Flags(), allSettings()
	flags.SortFlags = false
	for _, s := range all {
		usage := fmt.Sprintf("%s [%s]", s.usage, s.variable)
		if s.isSwitch() {
			flags.Bool(s.flag, false, usage)
		} else {
			flags.String(s.flag, "", usage)
		}
	}
	command.PreRunE = func(*cobra.Command, []string) error {
		for _, s := range all {
			if flag := flags.Lookup(s.flag); flag.Changed {
				if err := os.Setenv(s.variable, flag.Value.String()); err != nil {
					return fmt.Errorf("--%s: %w", s.flag, err)
				}
			}
		}
		return nil
	}
	return command
}

// isSwitch reports whether the flag needs no value.
func (s setting) isSwitch() bool {
	return slices.Contains([]string{settings.Detail.Flag(), settings.Drains.Flag(), acksLateSetting.flag, acksEarlySetting.flag}, s.flag)
}

func (s setting) String() string { return fmt.Sprintf("%s (--%s)", s.variable, s.flag) }

func (s setting) value() string { return strings.TrimSpace(os.Getenv(s.variable)) }

func (s setting) required(want string) (string, error) {
	if s.value() == "" {
		return "", fmt.Errorf("%s is not set: use %s", s, want)
	}
	return s.value(), nil
}

// parseSetting returns the zero value for a setting that is not set.
func parseSetting[T any](s setting, parse func(string) (T, error), want string) (value T, err error) {
	if s.value() == "" {
		return value, nil
	}
	if value, err = parse(s.value()); err != nil {
		return value, fmt.Errorf("%s is %q: use %s", s, s.value(), want)
	}
	return value, nil
}

// choose returns the option that the setting names, in any letter case.
func choose[T any](s setting, options map[string]T) (T, error) {
	option, ok := options[strings.ToLower(s.value())]
	if !ok {
		return option, fmt.Errorf("%s is %q: use one of %s", s, s.value(), strings.Join(slices.Sorted(maps.Keys(options)), ", "))
	}
	return option, nil
}
