package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/cmd/internal/replay"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/internal/settings"
)

// readRecording takes from a recording whatever the flags leave open.
func (o *simulateOptions) readRecording(command *cobra.Command) (err error) {
	err = readInput(command, "--record", o.record, func(file io.Reader, name string) (err error) {
		o.name = name
		due := everyFewSeconds(time.Now)
		o.replay, err = replay.Load(file, o.config.JobSeconds, func(recorded time.Duration) {
			if due() {
				command.PrintErrf("reading: %.0f hours so far\n", recorded.Hours())
			}
		})
		return err
	})
	if err != nil {
		return err
	}
	given := command.Flags().Changed
	o.adoptRecordedSettings(given)
	if err := cmp.Or(o.adoptRecordedSlots(given), o.config.Validate()); err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	store := o.replay.Store
	store.HeartbeatSeconds = modelledStores(1)[o.replay.Settings.Source].HeartbeatSeconds // which counts cannot show
	if o.source != "" {
		store = modelledStores(len(o.replay.QueueNames()))[o.source]
	}
	o.setStore(store, given)

	shortest := cmp.Or(o.config.TargetWaitSeconds, defaultTarget(o.config.StartupSeconds))
	for _, queue := range o.config.PerQueue {
		shortest = min(shortest, cmp.Or(queue.TargetWaitSeconds, shortest))
	}
	if o.parts, err = o.replay.Parts(shortest); err != nil {
		return fmt.Errorf("%s: %w", o.name, err)
	}
	o.length = o.replay.Length()
	return nil
}

func (o *simulateOptions) adoptRecordedSettings(given func(flag string) bool) {
	c, told := &o.config, o.replay.Settings
	number := func(s settings.Setting, field *float64, value float64) {
		if !given(s.Flag()) && value > 0 {
			*field = value
		}
	}
	whole := func(s settings.Setting, field *int, value float64) {
		if !given(s.Flag()) && value > 0 {
			*field = int(math.Ceil(value))
		}
	}
	number(settings.JobDuration, &c.JobSeconds, told.JobSeconds)
	number(settings.TargetUtilization, &c.TargetUtilization, told.TargetUtilization)
	whole(settings.Interval, &c.IntervalSeconds, float64(told.IntervalSeconds))
	whole(settings.Slots, &c.SlotsPerInstance, float64(told.SlotsPerInstance))
	whole(settings.Startup, &c.StartupSeconds, told.StartupSeconds)
	whole(settings.Hold, &c.HoldSeconds, told.HoldSeconds)
	if o.targetOpen {
		c.TargetWaitSeconds = cmp.Or(told.TargetWaitSeconds, defaultTarget(c.StartupSeconds))
	}
	// A watcher that is told of no maximum has none.
	whole(settings.MaxInstances, &c.MaxInstances, float64(min(cmp.Or(told.MaxInstances, simulate.MostInstances), simulate.MostInstances)))
	if !given(settings.MinInstances.Flag()) && told.MinInstances != nil {
		c.MinInstances = *told.MinInstances
	}
	if !given(settings.PerQueue.Flag()) {
		c.PerQueue = map[string]simulate.QueueInputs{}
		for name, queue := range told.PerQueue {
			if slices.Contains(o.replay.QueueNames(), name) {
				c.PerQueue[name] = simulate.QueueInputs(queue)
			}
		}
	}
}

// adoptRecordedSlots believes the store before the settings, and makes nothing up: the bill would be made up too.
func (o *simulateOptions) adoptRecordedSlots(given func(flag string) bool) error {
	c, r := &o.config, o.replay
	if given("true-slots") {
		return nil
	}
	c.TrueSlots, c.TrueQueueSlots = r.Slots, r.QueueSlots
	if busy := r.SlotsSeenBusy(); r.Slots == 0 && c.PerQueue[r.QueueNames()[0]].Slots == 0 && busy > c.SlotsPerInstance {
		c.TrueSlots = busy
		r.Notes = append(r.Notes, fmt.Sprintf("A worker was seen to run %d jobs at once. If it has more slots, give --true-slots.", busy))
	}
	sharesSlots := func(queue string) bool { return c.PerQueue[queue].Slots == 0 }
	if c.TrueSlots == 0 && c.SlotsPerInstance == 0 && slices.ContainsFunc(r.QueueNames(), sharesSlots) {
		return errors.New("its store does not show how many jobs an instance runs at once: give that with --true-slots")
	}
	return nil
}
