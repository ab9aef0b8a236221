package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
)

// modelledStores is what each source tells of so many queues, with its job library on its defaults. Sidekiq and Celery
// count ended jobs for all queues together. The lengths that they estimate are left out, since the model's would be exact.
func modelledStores(queues int) map[string]simulate.Store {
	several := queues > 1
	return map[string]simulate.Store{
		"asynq":        {TellsWorkers: true, TellsSlots: true, TellsDue: true},
		"bullmq":       {TellsWorkers: true, TellsDue: true},
		"celery":       {NoAges: true, NoEnded: several, TellsWorkers: true, TellsDue: true},
		"graphile":     {NoEnded: true, TellsDue: true},
		"pg-boss":      {TellsWorkers: true, TellsSlots: true, TellsLengths: true, TellsDue: true},
		"rabbitmq":     {NoAges: true, TellsWorkers: true},
		"redis-list":   {NoAges: true, NoEnded: true},
		"redis-stream": {},
		"river":        {TellsLengths: true, TellsDue: true},
		"sidekiq":      {NoEnded: several, TellsWorkers: true, TellsSlots: true, TellsDue: true, HeartbeatSeconds: 10},
		"sql":          {NoAges: true, NoEnded: true},
		"sqs":          {NoAges: true, NoEnded: true},
	}
}

func (o simulateOptions) checkStore() error {
	if _, known := modelledStores(1)[o.source]; !known && o.source != "" {
		return fmt.Errorf("--source is %.50q: use one of %s", o.source, strings.Join(slices.Sorted(maps.Keys(modelledStores(1))), ", "))
	}
	for _, fact := range o.tells {
		if !slices.Contains([]string{"workers", "slots", "lengths", "due"}, fact) {
			return fmt.Errorf("--store-tells is %.50q: use any of workers, slots, lengths and due, separated by commas", fact)
		}
	}
	return nil
}

// setStore models a store, but for what the flags say of it.
func (o *simulateOptions) setStore(store simulate.Store, given func(flag string) bool) {
	flags := o.config.Store
	if given("no-ages") {
		store.NoAges = flags.NoAges
	}
	if given("no-ended") {
		store.NoEnded = flags.NoEnded
	}
	if given("max-queued") {
		store.MaxQueued = flags.MaxQueued
	}
	if given("heartbeat-seconds") {
		store.HeartbeatSeconds = flags.HeartbeatSeconds
	}
	if tells := func(fact string) bool { return slices.Contains(o.tells, fact) }; given("store-tells") {
		store.TellsWorkers, store.TellsSlots, store.TellsLengths, store.TellsDue = tells("workers"), tells("slots"), tells("lengths"), tells("due")
	}
	o.config.Store = store
}
