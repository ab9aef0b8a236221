package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// fakeSink is built into an example in place of a FromEnv that would look for credentials. It is the
// real sink, sending to a fake in the same process. Closing it prints what the fake has stored.
func fakeSink(_ context.Context, start func(sinktest.Config) clouds.Cloud) (core.Sink, error) {
	cloud := start(sinktest.Config{})
	cloud.SetFault(sinktest.Fault(os.Getenv("FAKE_FAULT")))
	sink, err := cloud.NewSink()
	return printingSink{sink, cloud}, err
}

type printingSink struct {
	core.Sink
	cloud clouds.Cloud
}

func (s printingSink) Close() error { return json.NewEncoder(os.Stdout).Encode(s.cloud.Series()) }

var fakeGCM, fakeAzure = clouds.GCM, clouds.Azure
