package main

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/scalesignal/scalesignal/core"
)

// A watcher is what run and check share. Its store is the caller's to close, and its sink that of whoever pushes.
// A dry run has no sink, nor has --sink none.
type watcher struct {
	config core.Config
	store  *store
	sink   cloudSink
}

func openWatcher(ctx context.Context, p platform, log io.Writer) (*watcher, error) {
	w, err := openReader(ctx, log)
	if err != nil {
		return nil, err
	}
	switch strings.ToLower(sinkSetting.value()) {
	case noSink:
		if w.config.Sizing != nil {
			w.config.Sizing.Shadow = true
		}
		return w, nil
	case httpSinkName:
		w.sink, err = openHTTPSink()
	default:
		w.sink, err = p.openSink(ctx)
	}
	if err != nil {
		w.store.Close()
		return nil, err
	}
	w.config.Sinks = []core.Sink{w.sink}
	return w, nil
}

// openReader returns a watcher without a sink.
func openReader(ctx context.Context, log io.Writer) (*watcher, error) {
	if err := refuseMisplacedSecrets(); err != nil {
		return nil, err
	}
	config, err := core.ConfigFromEnv()
	if err != nil {
		return nil, err
	}
	if _, err := fleetSetting.required("the name that the workers and the Terraform module have"); err != nil {
		return nil, err
	}
	if config.Sizing != nil && config.Sizing.TargetWait == 0 {
		return nil, fmt.Errorf("%s is not set: use how long a job may wait, or unset the other sizing settings", targetWaitSetting)
	}
	config.Watcher = true // even given a worker's environment, it must not report slots that run no jobs
	config.Logger = slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{ReplaceAttr: hideCredentialsInErrors}))

	store, err := openStore(ctx, config.Queues)
	if err != nil {
		return nil, err
	}
	config.Source = store
	return &watcher{config: config, store: store}, nil
}
