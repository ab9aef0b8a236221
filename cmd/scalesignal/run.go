package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

func newRunCommand(p platform) *cobra.Command {
	return withSettings(&cobra.Command{
		Use:   "run",
		Short: "Watch a queue from outside its fleet, and publish the size that the fleet needs",
		Long: `Reads the queue every interval and pushes its gauges, until SIGTERM or SIGINT.
A store or a cloud that fails is logged and tried again. With a wait target it also pushes the fleet's size.
If PORT is set, it answers HTTP 200 there, and GET /size, /status and /metrics to a caller that has SCALESIGNAL_SIZE_TOKEN.
Where the platform asks GET /size and no cloud is wanted, as on Kubernetes, use --sink http.
To try it beside a fleet, use --sink none --record FILE, and replay that with simulate --record FILE.
Each flag overrides the environment variable in brackets.`,
		Args: noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			return watch(command.Context(), p, command.ErrOrStderr())
		},
	})
}

func watch(ctx context.Context, p platform, log io.Writer) error {
	stopping, restoreSignals := signal.NotifyContext(ctx, syscall.SIGTERM, os.Interrupt)
	defer restoreSignals()
	ctx = context.WithoutCancel(ctx) // the sink's credentials must outlive the signal

	port, err := portFromEnv()
	if err != nil {
		return err
	}
	w, err := openWatcher(ctx, p, log)
	if err != nil {
		return err
	}
	defer w.store.Close()
	context.AfterFunc(stopping, restoreSignals) // a second signal ends the process at once
	return w.serve(ctx, stopping.Done(), p, port)
}

// serve samples, and answers on the port, until stop closes.
func (w *watcher) serve(ctx context.Context, stop <-chan struct{}, p platform, port port) error {
	sampler, keeper, err := w.newSampler()
	if err != nil {
		return err
	}
	logger := w.config.Logger.With("fleet", w.config.Fleet)
	defer func() {
		// The stop is clean without a last push: a watcher has no gauges of its own to zero.
		if err := sampler.Shutdown(ctx); err != nil {
			logger.Warn("scalesignal: the last push or the shutdown failed", "event", "shutdown_failed", "error", err)
		}
		logger.Info("scalesignal: stopped", "event", "stopped")
	}()

	serveErr := make(chan error, 1)
	if port.number != "" {
		server, err := port.newServer(sampler, keeper, w.sink)
		if err != nil {
			return err
		}
		listener, err := p.listen("tcp", ":"+port.number)
		if err != nil {
			return fmt.Errorf("PORT is %q: use a free port's number, or unset it: %w", port.number, err)
		}
		defer server.Close()
		go func() { serveErr <- server.Serve(listener) }()
	}

	sink := noSink
	if w.sink != nil {
		sink = w.sink.String()
	}
	sampler.Start()
	logger.Info("scalesignal: watching", "event", "started", "store", w.store.String(), "sink", sink, "interval", sampler.Config().Interval)
	select {
	case <-stop:
		return nil
	case err := <-serveErr:
		return fmt.Errorf("answering on PORT: %w", err)
	}
}
