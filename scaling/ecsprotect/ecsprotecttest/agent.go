// Package ecsprotecttest has fakes of ECS: an [Agent] for any number of tasks, and a whole [Service].
//
// The agent follows the endpoint's documents and the EC2 agent's source: each request restarts the expiry, unknown
// fields are an error, ECS's refusals come as HTTP 200, and the agent waits four seconds for ECS.
package ecsprotecttest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scalesignal/scalesignal/sink/sinktest"
)

const (
	arnPrefix      = "arn:aws:ecs:us-east-1:111122223333:task/fake/"
	defaultMinutes = 120
	maxMinutes     = 2880
	ecsCallTimeout = 4 * time.Second
)

// Config configures an [Agent]. The zero value is on loopback, with the real clock, and refuses nothing.
type Config struct {
	// Now is ECS's clock. The default is time.Now.
	Now func() time.Time
	// InMemory serves without a socket, on the caller's goroutine. Reach it through [Agent.Client].
	InMemory bool
	// Blocked says whether a task's request for protection, or for a renewal, is refused as
	// DEPLOYMENT_BLOCKED. Protection that the task already has stands. It may call the Agent's methods.
	Blocked func(task string) bool
	// RefusalUnprotects makes that refusal end the protection instead.
	RefusalUnprotects bool
	// Unhealthy says whether a task's container fails its health check.
	Unhealthy func(task string) bool
	// Stopping says whether ECS has begun to stop a task, whose changes then fail as TASK_STOPPING_OR_STOPPED.
	// AWS does not document that reason; it is as users have reported it.
	Stopping func(task string) bool
	// Latency is how long ECS takes to apply a change, on the clock of package time. After four seconds the
	// agent answers HTTP 504. The change is applied even so, and even if the caller has hung up.
	Latency func(task string, protect bool) time.Duration
	// Standalone makes the tasks belong to no service, so that every request fails as TASK_NOT_VALID.
	Standalone bool
}

// An Agent is a fake ECS agent. It is safe for concurrent use.
type Agent struct {
	config        Config
	server        *server
	metadataReads atomic.Int64

	mu      sync.Mutex
	expires map[string]time.Time
}

// NewAgent starts an agent. Close it when done.
func NewAgent(config Config) *Agent {
	if config.Now == nil {
		config.Now = time.Now
	}
	a := &Agent{config: config, expires: map[string]time.Time{}}
	a.server = serve(a.handle, config.InMemory)
	return a
}

// URI is the ECS_AGENT_URI of a task, which may have any name.
func (a *Agent) URI(task string) string { return a.server.url + "/api/" + url.PathEscape(task) }

// MetadataURI is the ECS_CONTAINER_METADATA_URI_V4 of a task.
func (a *Agent) MetadataURI(task string) string { return a.server.url + "/v4/" + url.PathEscape(task) }

// Client reaches the agent.
func (a *Agent) Client() *http.Client { return a.server.client }

// Protected reports whether ECS would spare the task now.
func (a *Agent) Protected(task string) bool { return a.expiry(task) != nil }

// Requests counts the requests of all tasks, but for their metadata. Each is a call to the ECS API.
func (a *Agent) Requests() int { return int(a.server.requests.Load() - a.metadataReads.Load()) }

// SetFault applies to every later request.
func (a *Agent) SetFault(fault sinktest.Fault) { a.server.fault.Store(&fault) }

// Close stops the agent, which then refuses connections. Protection stands until it expires.
func (a *Agent) Close() { a.server.close() }

func (a *Agent) expiry(task string) *time.Time {
	now := a.config.Now()
	a.mu.Lock()
	defer a.mu.Unlock()
	if expires := a.expires[task]; now.Before(expires) {
		return new(expires.UTC())
	}
	return nil
}

func (a *Agent) handle(request *http.Request, body []byte, fault sinktest.Fault) answer {
	if path, ok := strings.CutPrefix(request.URL.Path, "/v4/"); ok && strings.HasSuffix(path, "/task") {
		return a.metadata(strings.TrimSuffix(path, "/task"))
	}
	task, underAPI := strings.CutPrefix(request.URL.Path, "/api/")
	task, isState := strings.CutSuffix(task, "/task-protection/v1/state")
	switch {
	case !underAPI || !isState:
		return answer{status: http.StatusNotFound, body: []byte("404 page not found\n")}
	case request.Method != http.MethodGet && request.Method != http.MethodPut:
		return answer{status: http.StatusMethodNotAllowed}
	case fault == sinktest.Throttle:
		return errorReply(http.StatusBadRequest, task, "ThrottlingException", "Rate exceeded")
	case fault == sinktest.Deny:
		return errorReply(http.StatusBadRequest, task, "AccessDeniedException", "not authorized to perform this action on the task")
	case fault == sinktest.ServerError:
		return errorReply(http.StatusInternalServerError, task, "ServerException", "the request failed")
	case a.config.Standalone:
		return failureReply(task, "TASK_NOT_VALID")
	case request.Method == http.MethodPut:
		return a.put(request.Context(), task, body)
	}
	return a.stateReply(task)
}

// metadata leaves out ServiceName, as Fargate may.
func (a *Agent) metadata(task string) answer {
	a.metadataReads.Add(1)
	container := object{"Name": "worker"}
	if a.config.Unhealthy != nil && a.config.Unhealthy(task) {
		container["Health"] = object{"status": "UNHEALTHY"}
	}
	return reply(http.StatusOK, object{"Cluster": clusterARN, "TaskARN": arnPrefix + task, "Containers": []object{container}})
}

func (a *Agent) put(ctx context.Context, task string, body []byte) answer {
	input := struct {
		ProtectionEnabled *bool
		ExpiresInMinutes  int
	}{ExpiresInMinutes: defaultMinutes}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&input); err != nil || input.ProtectionEnabled == nil || input.ExpiresInMinutes < 1 || input.ExpiresInMinutes > maxMinutes {
		return errorReply(http.StatusBadRequest, task, "InvalidParameterException", "give ProtectionEnabled, and at most ExpiresInMinutes from 1 to 2880")
	}
	apply := func() answer { return a.apply(task, *input.ProtectionEnabled, input.ExpiresInMinutes) }
	if a.config.Latency == nil {
		return apply()
	}
	applied := make(chan answer, 1)
	time.AfterFunc(a.config.Latency(task, *input.ProtectionEnabled), func() { applied <- apply() })
	ctx, cancel := context.WithTimeout(ctx, ecsCallTimeout)
	defer cancel()
	select {
	case result := <-applied:
		return result
	case <-ctx.Done():
		return reply(http.StatusGatewayTimeout, object{"error": object{"Arn": arnPrefix + task, "Code": "RequestCanceled", "Message": "ECS did not answer in time"}})
	}
}

// apply is ECS's part of a request.
func (a *Agent) apply(task string, protect bool, minutes int) answer {
	if a.config.Stopping != nil && a.config.Stopping(task) {
		return failureReply(task, "TASK_STOPPING_OR_STOPPED")
	}
	var expires time.Time
	if protect {
		if a.config.Blocked != nil && a.config.Blocked(task) {
			if a.config.RefusalUnprotects {
				a.setExpiry(task, time.Time{})
			}
			return failureReply(task, "DEPLOYMENT_BLOCKED")
		}
		expires = a.config.Now().Add(time.Duration(minutes) * time.Minute)
	}
	a.setExpiry(task, expires)
	return a.stateReply(task)
}

func (a *Agent) setExpiry(task string, expires time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.expires[task] = expires
}

type object = map[string]any

func (a *Agent) stateReply(task string) answer {
	expiry := a.expiry(task)
	return reply(http.StatusOK, object{"protection": object{"ExpirationDate": expiry, "ProtectionEnabled": expiry != nil, "TaskArn": arnPrefix + task}})
}

func failureReply(task, reason string) answer {
	return reply(http.StatusOK, object{"failure": object{"Arn": arnPrefix + task, "Detail": nil, "Reason": reason}})
}

func errorReply(status int, task, code, message string) answer {
	return reply(status, object{"requestID": "fake", "error": object{"Arn": arnPrefix + task, "Code": code, "Message": message}})
}

func reply(status int, content object) answer {
	body, _ := json.Marshal(content) // strings, booleans and times always encode
	return answer{status: status, body: body}
}
