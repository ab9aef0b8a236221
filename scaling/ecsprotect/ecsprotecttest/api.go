package ecsprotecttest

import (
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	clusterARN  = "arn:aws:ecs:us-east-1:111122223333:cluster/fake"
	serviceName = "worker"
	pageSize    = 100
	// An account's reads of services have a bucket of tokens, and its reads of tasks another.
	bucketSize, tokensPerSecond = 100, 20
)

// An API is the part of the ECS API that a task needs, in AWS's JSON protocol.
type API struct {
	config ServiceConfig
	server *server

	mu      sync.Mutex
	views   []view // from the one that is served to the newest
	buckets map[string]bucket
	lists   uint64
}

// A view is the service at one moment.
type view struct {
	at          time.Time
	desired     int
	deployments []deployment
	tasks       []task
}

type bucket struct {
	used float64
	at   time.Time
}

type apiInput struct {
	Cluster, StartedBy, ServiceName, NextToken string
	Services, Tasks                            []string
}

func newAPI(config ServiceConfig) *API {
	a := &API{config: config, views: []view{{}}, buckets: map[string]bucket{}}
	a.server = serve(a.handle, config.InMemory)
	return a
}

// URL is the endpoint. Its region is us-east-1, and any key will do.
func (a *API) URL() string { return a.server.url }

// Client reaches the endpoint.
func (a *API) Client() *http.Client { return a.server.client }

// Requests counts the requests of all tasks.
func (a *API) Requests() int { return int(a.server.requests.Load()) }

// SetFault applies to every later request.
func (a *API) SetFault(fault sinktest.Fault) { a.server.fault.Store(&fault) }

// Close stops the API, which then refuses connections.
func (a *API) Close() { a.server.close() }

func (a *API) publish(v view) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.views = append(a.views, v)
	for len(a.views) > 1 && v.at.Sub(a.views[1].at) >= a.config.Staleness {
		a.views = a.views[1:]
	}
}

func (a *API) handle(request *http.Request, body []byte, fault sinktest.Fault) answer {
	a.mu.Lock()
	defer a.mu.Unlock()
	operation := strings.TrimPrefix(request.Header.Get("X-Amz-Target"), "AmazonEC2ContainerServiceV20141113.")
	var input apiInput
	switch {
	case !strings.Contains(request.Header.Get("Authorization"), "/us-east-1/ecs/aws4_request"):
		return apiError(http.StatusBadRequest, "InvalidSignatureException", "sign for ecs in us-east-1")
	case fault == sinktest.Throttle || !a.takeToken(operation):
		return apiError(http.StatusBadRequest, "ThrottlingException", "Rate exceeded")
	case fault == sinktest.Deny:
		return apiError(http.StatusBadRequest, "AccessDeniedException", "not authorized to perform ecs:"+operation)
	case fault == sinktest.ServerError:
		return apiError(http.StatusInternalServerError, "ServerException", "the request failed")
	case json.Unmarshal(body, &input) != nil:
		return apiError(http.StatusBadRequest, "SerializationException", "the body is not JSON")
	case input.Cluster != clusterARN && input.Cluster != "fake":
		return apiError(http.StatusBadRequest, "ClusterNotFoundException", "Cluster not found.")
	case operation == "DescribeServices":
		return a.describeServices(input)
	case operation == "DescribeTasks":
		return a.describeTasks(input)
	case operation == "ListTasks":
		return a.listTasks(input)
	}
	return apiError(http.StatusBadRequest, "UnknownOperationException", operation)
}

func (a *API) takeToken(operation string) bool {
	kind, now := strings.TrimPrefix(strings.TrimPrefix(operation, "Describe"), "List"), a.config.Now()
	used := max(a.buckets[kind].used-now.Sub(a.buckets[kind].at).Seconds()*tokensPerSecond, 0) + 1
	if used <= bucketSize {
		a.buckets[kind] = bucket{used, now}
	}
	return used <= bucketSize
}

// describeServices counts a task that is stopping as running until it has gone.
func (a *API) describeServices(input apiInput) answer {
	if !slices.Equal(input.Services, []string{serviceName}) {
		return reply(http.StatusOK, object{"services": []object{}, "failures": []object{{"reason": "MISSING"}}})
	}
	v, status, deployments := a.views[0], "PRIMARY", []object{}
	for _, d := range v.deployments {
		counts := map[bool]int{}
		for _, t := range v.tasks {
			if t.deployment == d.id {
				counts[t.running]++
			}
		}
		deployments = append(deployments, object{
			"id": d.id, "status": status, "createdAt": d.created.Unix(), "runningCount": counts[true], "pendingCount": counts[false],
		})
		status = "ACTIVE"
	}
	if a.config.ShufflesLists {
		slices.Reverse(deployments)
	}
	return reply(http.StatusOK, object{"services": []object{{
		"serviceName": serviceName, "status": "ACTIVE", "desiredCount": v.desired, "deployments": deployments,
		"schedulingStrategy": "REPLICA", "deploymentController": object{"type": "ECS"},
		"availabilityZoneRebalancing": map[bool]string{false: "DISABLED", true: "ENABLED"}[a.config.Rebalances],
		"deploymentConfiguration": object{
			"strategy": "ROLLING", "minimumHealthyPercent": a.config.MinimumHealthyPercent, "maximumPercent": a.config.MaximumPercent,
			"deploymentCircuitBreaker": object{"enable": a.config.CircuitBreaker, "rollback": a.config.CircuitBreaker},
		},
	}}})
}

func (a *API) describeTasks(input apiInput) answer {
	tasks, failures := []object{}, []object{}
	for _, arn := range input.Tasks {
		if i := slices.IndexFunc(a.views[0].tasks, func(t task) bool { return t.name == strings.TrimPrefix(arn, arnPrefix) }); i >= 0 {
			tasks = append(tasks, object{"taskArn": arn, "group": "service:" + serviceName, "startedBy": a.views[0].tasks[i].deployment})
		} else {
			failures = append(failures, object{"arn": arn, "reason": "MISSING"})
		}
	}
	return reply(http.StatusOK, object{"tasks": tasks, "failures": failures})
}

// listTasks has those whose desired status is RUNNING. A token holds the list's order and a place in it.
func (a *API) listTasks(input apiInput) answer {
	if input.StartedBy != "" && input.ServiceName != "" {
		return apiError(http.StatusBadRequest, "InvalidParameterException", "startedBy must be the only filter")
	}
	arns := []string{}
	for _, t := range a.views[0].tasks {
		if !t.stopping && (input.StartedBy == "" || input.StartedBy == t.deployment) {
			arns = append(arns, arnPrefix+t.name)
		}
	}
	a.lists++
	order, from := a.lists, 0
	if list, place, ok := strings.Cut(input.NextToken, "-"); ok {
		order, _ = strconv.ParseUint(list, 10, 64)
		from, _ = strconv.Atoi(place)
	}
	if slices.Sort(arns); a.config.ShufflesLists {
		rand.New(rand.NewPCG(order, 0)).Shuffle(len(arns), func(i, j int) { arns[i], arns[j] = arns[j], arns[i] })
	}
	page := object{"taskArns": arns[min(from, len(arns)):min(from+pageSize, len(arns))]}
	if from+pageSize < len(arns) {
		page["nextToken"] = strconv.FormatUint(order, 10) + "-" + strconv.Itoa(from+pageSize)
	}
	return reply(http.StatusOK, page)
}

func apiError(status int, code, message string) answer {
	return reply(status, object{"__type": code, "message": message})
}
