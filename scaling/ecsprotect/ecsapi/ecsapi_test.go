package ecsapi

import (
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/surplus"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// newReader reads for the first of so many tasks. Its configuration names another region than the task's.
func newReader(t *testing.T, tasks int) (*Reader, *ecsprotecttest.Service, []string) {
	var names []string
	service := ecsprotecttest.NewService(ecsprotecttest.ServiceConfig{InMemory: true, Start: func(name string) { names = append(names, name) }, Stop: func(string) {}})
	t.Cleanup(service.Close)
	service.Scale(tasks)
	service.Step()
	return New(Config{MetadataURI: service.Agent.MetadataURI(names[0]), HTTPClient: service.Agent.Client(), AWS: &aws.Config{
		Region: "eu-west-1", BaseEndpoint: new(service.API.URL()), HTTPClient: service.API.Client(),
		Credentials: credentials.NewStaticCredentialsProvider("fake", "fake", ""),
	}}), service, names
}

func TestATaskReadsItsOwnDeploymentAndHealth(t *testing.T) {
	reader, service, names := newReader(t, 130)
	service.Replace(names[0], true)
	service.Deploy()
	service.Step()

	got, err := reader.Describe(t.Context())
	require.NoError(t, err)
	require.Len(t, got.Deployments, 2)
	assert.Equal(t, surplus.Deployment{ID: got.Deployment, Running: 130}, got.Deployments[1])
	assert.True(t, got.Unhealthy)
}

func TestAListComesInPages(t *testing.T) {
	reader, service, _ := newReader(t, 130)
	described, err := reader.Describe(t.Context())
	require.NoError(t, err)
	first, token, err := reader.List(t.Context(), "")
	require.NoError(t, err)
	second, token, err := reader.List(t.Context(), token)
	require.NoError(t, err)
	assert.Equal(t, []any{100, 30, ""}, []any{len(first), len(second), token})
	assert.Contains(t, append(first, second...), described.Task)
	assert.Equal(t, 4, service.API.Requests())
}

func TestAFailureIsOneRequestAndNamesItsFix(t *testing.T) {
	for fault, fix := range map[sinktest.Fault]string{sinktest.Deny: "drain_policy", sinktest.Throttle: "raise the account's rate", sinktest.LoseReply: "VPC endpoint"} {
		reader, service, _ := newReader(t, 1)
		service.API.SetFault(fault)
		_, err := reader.Describe(t.Context())
		require.ErrorContains(t, err, fix)
		assert.Equal(t, 1, service.API.Requests())
	}
	t.Setenv("ECS_CONTAINER_METADATA_URI_V4", "")
	_, err := New(Config{}).Describe(t.Context())
	require.ErrorContains(t, err, "ECS_CONTAINER_METADATA_URI_V4 is not set")
}

func TestAfterARollbackTheOlderDeploymentComesFirst(t *testing.T) {
	deployment := func(id, status string, day int64) types.Deployment {
		return types.Deployment{Id: &id, Status: &status, CreatedAt: new(time.Unix(day*86400, 0))}
	}
	service, err := convert(types.Service{Deployments: []types.Deployment{deployment("b", "ACTIVE", 2), deployment("a", "PRIMARY", 1), deployment("c", "ACTIVE", 3)}})
	require.NoError(t, err)
	assert.Equal(t, surplus.Service{Deployments: []surplus.Deployment{{ID: "a"}, {ID: "c"}, {ID: "b"}}, MinimumHealthyPercent: 100, MaximumPercent: 200}, service)
}

func TestServicesWithoutDeploymentsOfReplicasAreRefused(t *testing.T) {
	_, err := convert(types.Service{DeploymentController: &types.DeploymentController{Type: types.DeploymentControllerTypeCodeDeploy}})
	require.ErrorContains(t, err, "CODE_DEPLOY")
	_, err = convert(types.Service{SchedulingStrategy: types.SchedulingStrategyDaemon})
	require.ErrorContains(t, err, "REPLICA")
}
