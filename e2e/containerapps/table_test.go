package containerapps

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/kql"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/sink/azure"
	"github.com/scalesignal/scalesignal/sink/azure/azuretest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

func cloud(t *testing.T, config sinktest.Config) (sinktest.Fake, func() core.Sink) {
	server := azuretest.NewServer(config)
	return server, func() core.Sink {
		sink, err := azure.New(server.Credential(), azure.Config{
			Endpoint: server.Endpoint(), ClientOptions: server.ClientOptions(),
			RuleID: os.Getenv("SCALESIGNAL_AZURE_RULE_ID"), Stream: os.Getenv("SCALESIGNAL_AZURE_STREAM"),
		})
		require.NoError(t, err)
		return sink
	}
}

func (p plan) compile(t *testing.T, text string) func(kql.Table, time.Time) kql.Table {
	query, err := kql.Parse(text, p.table.Name)
	require.NoError(t, err)
	return func(rows kql.Table, now time.Time) kql.Table {
		result, err := query.Run(rows, now)
		require.NoError(t, err)
		return result
	}
}

func checkIngestion(t *testing.T, p plan) {
	for name, value := range p.environment {
		t.Setenv(name, value)
	}
	// These keep FromEnv to one static credential, which is never used.
	t.Setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
	t.Setenv("AZURE_TENANT_ID", guid)
	t.Setenv("AZURE_CLIENT_SECRET", "unused")
	configured, err := azure.FromEnv(t.Context())
	require.NoError(t, err)
	stream, flow := p.collectionRule.Streams[0], p.collectionRule.Flows[0]
	assert.Equal(t, "Azure Monitor stream "+stream.Name+" of rule "+azuretest.RuleID+" at https://127.0.0.1", configured.String())
	assert.Equal(t, []string{stream.Name}, flow.Streams)
	assert.Equal(t, "Custom-"+p.table.Name, flow.Output)

	// A job with detail on sends every kind of point.
	fake, newSink := cloud(t, sinktest.Config{InMemory: true})
	defer fake.Close()
	fleet := coretest.NewFleet(time.Now())
	instance, err := fleet.Add(core.Config{Slots: 1, Detail: true, Sinks: []core.Sink{newSink()}})
	require.NoError(t, err)
	run := instance.Worker().Begin(core.Job{})
	run.End(core.OutcomeCompleted)
	require.NoError(t, fleet.Stop(t.Context(), instance))

	var names []string
	var streamColumns []tableColumn
	for _, column := range p.table.Column {
		names = append(names, column.Name)
		streamColumns = append(streamColumns, tableColumn{column.Name, strings.ToLower(column.Type)})
	}
	assert.ElementsMatch(t, fake.(*azuretest.Server).Columns(), names, "the table must have the columns that the sink sends")
	assert.ElementsMatch(t, streamColumns, stream.Column, "the stream must have the table's columns")
}
