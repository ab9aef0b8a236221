package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/recording"
	"github.com/scalesignal/scalesignal/cmd/internal/status"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/logqueue"
	"github.com/scalesignal/scalesignal/internal/release"
	"github.com/scalesignal/scalesignal/internal/settings"
)

// The store is asked for its doubts ever less often, since the first minutes settle most of them.
const firstDoubtPause, longestDoubtPause = 30 * time.Second, 10 * time.Minute

// An observer is the sink that keeps a watcher's status. Only the sampler's pushes touch its fields.
type observer struct {
	sampler *core.Sampler
	source  *listingStore
	logger  *slog.Logger
	keeper  *status.Keeper

	doubts     []string
	nextDoubts time.Time
	doubtPause time.Duration
}

// newSampler adds the sinks that keep the status and the recording. Each sink has a goroutine of its own,
// so a disk that is full or hangs keeps no size from the cloud.
func (w *watcher) newSampler() (*core.Sampler, *status.Keeper, error) {
	source := newListingStore(w.store, w.config)
	o := &observer{source: source, logger: new(logqueue.Queue).Wrap(w.config.Logger).With("fleet", w.config.Fleet), doubtPause: firstDoubtPause}
	r := &recorder{observer: o}
	config := w.config
	config.Source, config.Sinks = source, append(slices.Clip(config.Sinks), o)
	if recordSetting.value() != "" {
		config.Sinks = append(config.Sinks, r)
	}
	sampler, err := core.New(config)
	if err != nil {
		return nil, nil, err
	}
	config = sampler.Config()
	var sizing core.Sizing
	if config.Sizing != nil {
		sizing = *config.Sizing
	}
	o.sampler, o.keeper = sampler, status.NewKeeper(status.Setup{
		Fleet: config.Fleet, Version: release.Version, Shadow: w.sink == nil, IntervalSeconds: config.Interval.Seconds(),
		MinInstances: sizing.Min, MaxInstances: sizing.Max,
	}, sizing)

	if path := recordSetting.value(); path != "" {
		told := recording.SettingsOf(w.store.kind.name, config)
		if fromTable(settings.MinInstances).value() != "" {
			told.MinInstances = &sizing.Min
		}
		if r.writer, err = recording.NewWriter(path, config.Fleet, told); err != nil {
			return nil, nil, fmt.Errorf("%s is %q: %w", recordSetting, path, err)
		}
	}
	return sampler, o.keeper, nil
}

func (*observer) Name() string { return "status" }

func (o *observer) Push(ctx context.Context, snapshot core.Snapshot) error {
	if snapshot.Final {
		return nil
	}
	seen := o.observe(snapshot)
	if seen.Failed {
		message := fmt.Sprintf("Cannot read %s: %s", o.source.store, hideCredentials(snapshot.ReadErr.Error()))
		seen.Warnings = []core.Warning{{Event: "store_read_failed", Message: message}}
	} else if !snapshot.Time.Before(o.nextDoubts) {
		o.askForDoubts(ctx)
		o.nextDoubts, o.doubtPause = snapshot.Time.Add(o.doubtPause), min(2*o.doubtPause, longestDoubtPause)
	}
	for _, doubt := range o.doubts {
		seen.Warnings = append(seen.Warnings, core.Warning{Event: "setup_doubted", Message: doubt})
	}
	if err := o.source.checkCountsRunning(); err != nil && !seen.Failed {
		seen.Warnings = append(seen.Warnings, core.Warning{Event: "size_unknown", Message: err.Error()})
	}
	o.keeper.Observe(seen)
	return nil
}

func (o *observer) observe(snapshot core.Snapshot) status.Observation {
	seen := status.Observation{Time: snapshot.Time, Failed: snapshot.ReadErr != nil}
	if !seen.Failed {
		seen.Depths = o.source.listed()
		if size, known := o.sampler.Size(); known {
			seen.Size = &size
		}
	}
	return seen
}

func (o *observer) askForDoubts(ctx context.Context) {
	doubts := o.source.findDoubts(ctx, o.sampler.Config().ReadTimeout*4/5) // so as to end before the next read
	if errors.Is(ctx.Err(), context.Canceled) {
		return
	}
	for _, doubt := range doubts {
		if !slices.Contains(o.doubts, doubt) {
			o.logger.Warn("scalesignal: the set-up may be wrong", "event", "setup_doubted", "doubt", doubt)
		}
	}
	o.doubts = doubts
}

// A recorder is the sink that appends each read to the recording.
type recorder struct {
	observer *observer
	writer   *recording.Writer
}

func (*recorder) Name() string { return "recording" }

func (r *recorder) Push(_ context.Context, snapshot core.Snapshot) error {
	if snapshot.Final {
		return nil
	}
	seen := r.observer.observe(snapshot)
	read := recording.NewRead(seen.Time, snapshot.Interval, seen.Depths, seen.Size)
	read.Failed = seen.Failed
	if err := r.writer.Append(read); err != nil {
		return fmt.Errorf("this read was not recorded, and sizing goes on: %w; make room for the file, or mend its path", err)
	}
	return nil
}
