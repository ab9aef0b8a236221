package main

import (
	"context"
	"encoding/json"
	"os"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/sink/azure/azuretest"
	"github.com/scalesignal/scalesignal/sink/gcm"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// fakeSink is built into an example in place of a FromEnv that would look for credentials. It is the
// real sink, sending to a fake in the same process. Closing it prints what the fake has stored.
func fakeSink(ctx context.Context, start func(context.Context) (sinktest.Fake, core.Sink, error)) (core.Sink, error) {
	cloud, sink, err := start(ctx)
	cloud.SetFault(sinktest.Fault(os.Getenv("FAKE_FAULT")))
	return printingSink{sink, cloud}, err
}

type printingSink struct {
	core.Sink
	cloud sinktest.Fake
}

func (s printingSink) Close() error { return json.NewEncoder(os.Stdout).Encode(s.cloud.Series()) }

func fakeGCM(ctx context.Context) (sinktest.Fake, core.Sink, error) {
	server := gcmtest.NewServer(sinktest.Config{})
	sink, err := gcm.New(ctx, gcm.Config{Project: gcmtest.Project}, server.ClientOptions()...)
	return server, sink, err
}

func fakeAzure(context.Context) (sinktest.Fake, core.Sink, error) {
	server := azuretest.NewServer(sinktest.Config{})
	sink, err := azure.New(server.Credential(), azure.Config{Endpoint: server.Endpoint(), RuleID: azuretest.RuleID, ClientOptions: server.ClientOptions()})
	return server, sink, err
}
