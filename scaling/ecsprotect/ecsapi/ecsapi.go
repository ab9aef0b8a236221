// Package ecsapi reads the ECS service of the task that it runs in, so that the task can tell whether it is one too many.
// It stands apart from ecsprotect, which links no SDK.
//
// The task role needs ecs:DescribeServices, ecs:DescribeTasks and ecs:ListTasks, as in the ECS module's output drain_policy.
package ecsapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/endpointcreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	"github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"

	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/reply"
	"github.com/scalesignal/scalesignal/internal/surplus"
)

const callTimeout = 10 * time.Second

// Config configures a [Reader]. In an ECS task the zero value will do.
type Config struct {
	// AWS reaches the ECS API. The default signs as the task role, whatever keys the worker has for its own
	// purposes. The region is always the task's.
	AWS *aws.Config
	// MetadataURI defaults to ECS_CONTAINER_METADATA_URI_V4, which ECS sets in every container.
	MetadataURI string
	// HTTPClient reaches MetadataURI. The default uses no proxy.
	HTTPClient *http.Client
}

// A Reader is for ecsprotect.Config.Service, and for one protector. It is not safe for concurrent use.
type Reader struct {
	config Config

	// The first read that works finds these.
	client                       *ecs.Client
	cluster, service, deployment string
}

// New does no I/O. What is wrong with the set-up shows in the reads, so that it cannot keep a worker from starting.
func New(config Config) *Reader {
	config.MetadataURI = cmp.Or(config.MetadataURI, os.Getenv("ECS_CONTAINER_METADATA_URI_V4"))
	config.HTTPClient = cmp.Or(config.HTTPClient, ecsagent.LocalClient())
	return &Reader{config: config}
}

// Describe returns the task's service.
func (r *Reader) Describe(ctx context.Context) (surplus.Service, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	task, err := readMetadata(ctx, r.config.HTTPClient, r.config.MetadataURI)
	if err == nil && r.client == nil {
		err = r.findService(ctx, task)
	}
	if err != nil {
		return surplus.Service{}, err
	}
	described, err := r.client.DescribeServices(ctx, &ecs.DescribeServicesInput{Cluster: &r.cluster, Services: []string{r.service}})
	if err != nil {
		return surplus.Service{}, withFix(err)
	} else if len(described.Services) != 1 {
		return surplus.Service{}, fmt.Errorf("ECS has no service %q in %s", r.service, r.cluster)
	}
	service, err := convert(described.Services[0])
	service.Task, service.Deployment, service.Unhealthy = task.TaskARN, r.deployment, task.unhealthy()
	return service, err
}

// List returns a page of the tasks of this task's deployment. Call Describe first.
func (r *Reader) List(ctx context.Context, token string) (tasks []string, next string, err error) {
	if r.client == nil {
		return nil, "", errors.New("the task's service is not known: call Describe first")
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	input := &ecs.ListTasksInput{Cluster: &r.cluster, StartedBy: &r.deployment}
	if token != "" {
		input.NextToken = &token
	}
	page, err := r.client.ListTasks(ctx, input)
	if err != nil {
		return nil, "", withFix(err)
	}
	return page.TaskArns, aws.ToString(page.NextToken), nil
}

// findService asks the API, since the metadata never names the deployment, and on Fargate may not name the service.
func (r *Reader) findService(ctx context.Context, task metadata) error {
	parsed, err := arn.Parse(task.TaskARN)
	if err != nil {
		return fmt.Errorf("the task's metadata has the TaskARN %.200q: %w", task.TaskARN, err)
	}
	config, err := r.awsConfig(ctx)
	if err != nil {
		return fmt.Errorf("loading the AWS configuration: %w", err)
	}
	client := ecs.NewFromConfig(config, func(o *ecs.Options) {
		o.Region, o.HTTPClient = parsed.Region, reply.Client{Next: o.HTTPClient}
		// The caller looks again later. Retries would multiply the calls of a fleet that is throttled.
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0
	})
	described, err := client.DescribeTasks(ctx, &ecs.DescribeTasksInput{Cluster: &task.Cluster, Tasks: []string{task.TaskARN}})
	if err != nil {
		return withFix(err)
	} else if len(described.Tasks) != 1 {
		return fmt.Errorf("ECS does not know the task %s yet", task.TaskARN)
	}
	service, inService := strings.CutPrefix(aws.ToString(described.Tasks[0].Group), "service:")
	if !inService {
		return errors.New("this task belongs to no service, so nothing scales it in")
	}
	r.client, r.cluster, r.service, r.deployment = client, task.Cluster, service, aws.ToString(described.Tasks[0].StartedBy)
	return nil
}

func (r *Reader) awsConfig(ctx context.Context) (aws.Config, error) {
	if r.config.AWS != nil {
		return *r.config.AWS, nil
	}
	// The role of the EC2 instance below is never the task's.
	return awsconfig.LoadDefaultConfig(ctx, awsconfig.WithEC2IMDSClientEnableState(imds.ClientDisabled), awsconfig.WithCredentialsProvider(taskRole()))
}

// taskRole is nil for a task that has none. The SDK's own order would prefer AWS_ACCESS_KEY_ID, which is often the worker's key to S3.
func taskRole() aws.CredentialsProvider {
	path := os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")
	if !strings.HasPrefix(path, "/") {
		return nil
	}
	return endpointcreds.New("http://169.254.170.2"+path, func(o *endpointcreds.Options) { o.HTTPClient = ecsagent.LocalClient() })
}

func convert(s types.Service) (surplus.Service, error) {
	if s.DeploymentController != nil && s.DeploymentController.Type != types.DeploymentControllerTypeEcs {
		return surplus.Service{}, fmt.Errorf("the service's deployment controller is %s, which has task sets in place of deployments: use ECS", s.DeploymentController.Type)
	}
	if s.SchedulingStrategy == types.SchedulingStrategyDaemon {
		return surplus.Service{}, errors.New("the service is a daemon, whose tasks follow the cluster's instances: use the scheduling strategy REPLICA")
	}
	settings := cmp.Or(s.DeploymentConfiguration, &types.DeploymentConfiguration{})
	service := surplus.Service{
		Desired:               int(s.DesiredCount),
		MinimumHealthyPercent: int(*cmp.Or(settings.MinimumHealthyPercent, aws.Int32(100))),
		MaximumPercent:        int(*cmp.Or(settings.MaximumPercent, aws.Int32(200))),
		Bakes:                 settings.Strategy != "" && settings.Strategy != types.DeploymentStrategyRolling,
		Rebalances:            s.AvailabilityZoneRebalancing == types.AvailabilityZoneRebalancingEnabled,
		CircuitBreaker:        settings.DeploymentCircuitBreaker != nil && settings.DeploymentCircuitBreaker.Enable,
	}
	// AWS promises no order, and a rollback makes an older deployment the primary one.
	slices.SortFunc(s.Deployments, func(a, b types.Deployment) int { return aws.ToTime(b.CreatedAt).Compare(aws.ToTime(a.CreatedAt)) })
	for _, d := range s.Deployments {
		at := len(service.Deployments)
		if aws.ToString(d.Status) == "PRIMARY" {
			at = 0
		}
		service.Deployments = slices.Insert(service.Deployments, at, surplus.Deployment{ID: aws.ToString(d.Id), Running: int(d.RunningCount), Pending: int(d.PendingCount)})
	}
	return service, nil
}

func withFix(err error) error {
	answer, answered := errors.AsType[smithy.APIError](err)
	switch {
	case !answered:
		return fmt.Errorf("%w: the task needs a task role, and NAT or a VPC endpoint for ecs", err)
	case answer.ErrorCode() == "AccessDeniedException":
		return fmt.Errorf("%w: give the task role the ECS module's output drain_policy", err)
	case answer.ErrorCode() == "ThrottlingException":
		return fmt.Errorf("%w: if this lasts, ask AWS to raise the account's rate of ECS reads", err)
	}
	return err
}
