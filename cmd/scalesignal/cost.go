package main

import (
	"cmp"
	"encoding/json"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/cmd/internal/cost"
	"github.com/scalesignal/scalesignal/internal/settings"
)

func newCostCommand() *cobra.Command {
	var (
		fleet  cost.Fleet
		prices = cost.ListPrices()
		policy string
		asJSON bool
	)
	command := &cobra.Command{
		Use:   "cost",
		Short: "Estimate what a fleet's metrics cost a month on each cloud",
		Long: `Runs the real sinks against in-memory fakes on a virtual clock, counts what they send, and prices it.
It needs no credentials and no network. The default prices are US dollars as of ` + prices.AsOf + ".",
		Example: "  scalesignal cost --instances 50 --interval-seconds 30 --detail",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			waits, err := choosesWait(command.Flags(), policy, false)
			if err := cmp.Or(err, refuseZeros(command.Flags())); err != nil {
				return err
			}
			if waits && fleet.TargetWaitSeconds == 0 {
				fleet.TargetWaitSeconds = defaultTarget(int(settings.Startup.Default))
				sayDefaultTarget(command, fleet.TargetWaitSeconds)
			}
			report, err := cost.Estimate(command.Context(), fleet, prices)
			if err != nil {
				return err
			}
			if !asJSON {
				return report.WriteTable(command.OutOrStdout())
			}
			encoder := json.NewEncoder(command.OutOrStdout())
			encoder.SetIndent("", "  ")
			return encoder.Encode(report)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.IntVar(&fleet.Instances, "instances", 10, "the fleet's average size; 0 with --watcher if the workers embed nothing")
	flags.IntVar(&fleet.IntervalSeconds, settings.Interval.Flag(), int(settings.Interval.Default), settings.Interval.Meaning)
	flags.BoolVar(&fleet.Detail, settings.Detail.Flag(), false, settings.Detail.Meaning)
	flags.BoolVar(&fleet.Watcher, "watcher", false, "add a watcher")
	flags.Float64Var(&fleet.TargetWaitSeconds, settings.TargetWait.Flag(), 0, settings.TargetWait.Meaning)
	flags.StringVar(&policy, "policy", "", policyUsage)
	flags.StringVar(&fleet.Name, "fleet", "orders-prod", "the fleet's name, which Azure bills in every row")
	flags.StringSliceVar(&fleet.Queues, "queues", []string{"default"}, "the fleet's queues, separated by commas")
	flags.IntVar(&fleet.JobKinds, "job-kinds", 1, "the kinds of job in each queue")
	flags.Float64Var(&prices.CloudWatchMetric, "price-cloudwatch-metric", prices.CloudWatchMetric, "dollars a month for a CloudWatch metric")
	flags.Float64Var(&prices.CloudWatchRequests, "price-cloudwatch-requests", prices.CloudWatchRequests, "dollars for 1,000 CloudWatch requests")
	flags.Float64Var(&prices.GCMMiB, "price-gcm-mib", prices.GCMMiB, "dollars for a MiB in Cloud Monitoring")
	flags.Float64Var(&prices.AzureGB, "price-azure-gb", prices.AzureGB, "dollars for a GB in Log Analytics")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}
