// Package clouds pairs each fake cloud with its real sink.
package clouds

import (
	"context"
	"log/slog"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/sink/azure/azuretest"
	"github.com/scalesignal/scalesignal/sink/cloudwatch"
	"github.com/scalesignal/scalesignal/sink/cloudwatch/cloudwatchtest"
	"github.com/scalesignal/scalesignal/sink/gcm"
	"github.com/scalesignal/scalesignal/sink/gcm/gcmtest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// A Cloud is a running fake. Close it when done.
type Cloud struct {
	sinktest.Fake
	// NewSink returns a real sink that sends to the fake and logs nothing.
	NewSink func() (core.Sink, error)
	// Statistic is CloudWatch's, and nil for the others.
	Statistic func(cloudwatchtest.Query) (float64, bool)
}

// Kind is one of the clouds.
type Kind struct {
	Name  string
	Start func(sinktest.Config) Cloud
}

// All lists the clouds by their sinks' names.
func All() []Kind {
	return []Kind{{"cloudwatch", CloudWatch}, {"gcm", GCM}, {"azure", Azure}}
}

// CloudWatch starts a *cloudwatchtest.Server.
func CloudWatch(config sinktest.Config) Cloud {
	server := cloudwatchtest.NewServer(config)
	return Cloud{Fake: server, Statistic: server.Statistic, NewSink: func() (core.Sink, error) {
		return cloudwatch.New(server.AWSConfig(), cloudwatch.Config{Logger: quiet()})
	}}
}

// GCM starts a *gcmtest.Server.
func GCM(config sinktest.Config) Cloud {
	server := gcmtest.NewServer(config)
	return Cloud{Fake: server, NewSink: func() (core.Sink, error) {
		return gcm.New(context.Background(), gcm.Config{Project: gcmtest.Project, Logger: quiet()}, server.ClientOptions()...)
	}}
}

// Azure starts an *azuretest.Server.
func Azure(config sinktest.Config) Cloud {
	server := azuretest.NewServer(config)
	return Cloud{Fake: server, NewSink: func() (core.Sink, error) {
		return azure.New(server.Credential(), azure.Config{
			Endpoint: server.Endpoint(), RuleID: azuretest.RuleID, ClientOptions: server.ClientOptions(), Logger: quiet(),
		})
	}}
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }
