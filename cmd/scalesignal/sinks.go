package main

import (
	"context"
	"fmt"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/sink/gcm"
)

// noSink is the value of --sink that publishes nothing.
const noSink = "none"

// A cloudSink is a sink that says where it sends.
type cloudSink interface {
	core.Sink
	fmt.Stringer
}

// A sinkKind is one value of --sink.
type sinkKind struct {
	name string
	sign setting // is in the "environment" output of this cloud's module, and of no other
	open func(context.Context) (cloudSink, error)
}

// openSink looks for the platform's credentials.
func openSink(ctx context.Context) (cloudSink, error) {
	kind, err := chooseSink()
	if err != nil {
		return nil, err
	}
	return kind.open(ctx)
}

// chooseSink lets a worker's environment, which names no sink, stand for one.
func chooseSink() (sinkKind, error) {
	byName := map[string]sinkKind{}
	var implied []sinkKind
	for _, kind := range []sinkKind{
		{"cloudwatch", namespaceSetting, func(ctx context.Context) (cloudSink, error) { return cloudwatch.FromEnv(ctx) }},
		{"gcm", projectSetting, func(ctx context.Context) (cloudSink, error) { return gcm.FromEnv(ctx) }},
		{"azure", endpointSetting, func(ctx context.Context) (cloudSink, error) { return azure.FromEnv(ctx) }},
	} {
		byName[kind.name] = kind
		if kind.sign.value() != "" {
			implied = append(implied, kind)
		}
	}
	switch {
	case sinkSetting.value() != "" || len(implied) == 0:
		kind, err := choose(sinkSetting, byName)
		if err != nil {
			err = fmt.Errorf("%w, %s for a platform that asks GET /size, or %s to publish nothing", err, httpSinkName, noSink)
		}
		return kind, err
	case len(implied) > 1:
		return sinkKind{}, fmt.Errorf("both %s and %s are set: choose a cloud with %s", implied[0].sign, implied[1].sign, sinkSetting)
	}
	return implied[0], nil
}
