// Package ecsagent sets a task's protection through the ECS agent.
package ecsagent

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	statePath = "/task-protection/v1/state"
	// MaxExpiry is the longest protection that ECS grants.
	MaxExpiry = 48 * time.Hour
	// CallTimeout outlasts the four seconds that the agent gives ECS, so that we hear how that ended.
	CallTimeout   = 6 * time.Second
	maxReplyBytes = 64 << 10
)

// These are answers from an agent that works.
var (
	ErrBlocked  = errors.New("ECS has more protected tasks than it wants (DEPLOYMENT_BLOCKED)")
	ErrStopping = errors.New("ECS is stopping the task (TASK_STOPPING_OR_STOPPED)")
)

// A Refusal is an answer that certainly changed nothing. Any other failure may have been applied, or still be.
type Refusal struct{ error }

// An Agent is that of one task. It is safe for concurrent use.
type Agent struct {
	url    string
	client *http.Client
}

// New takes the value of ECS_AGENT_URI. A nil client is [LocalClient].
func New(uri string, client *http.Client) Agent {
	return Agent{url: strings.TrimSuffix(uri, "/") + statePath, client: cmp.Or(client, LocalClient())}
}

// LocalClient uses no proxy, since the agent is link-local.
func LocalClient() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: maxReplyBytes}}
}

// Protect protects the task for so many whole minutes from now.
func (a Agent) Protect(expiry time.Duration) error {
	return a.set(agentRequest{ProtectionEnabled: true, ExpiresInMinutes: int(expiry / time.Minute)})
}

// Release lets ECS stop the task.
func (a Agent) Release() error { return a.set(agentRequest{}) }

type agentRequest struct {
	ProtectionEnabled bool
	ExpiresInMinutes  int `json:",omitempty"`
}

type agentReply struct {
	Protection *struct{ ProtectionEnabled bool }
	Failure    struct{ Reason, Detail string }
	Error      struct{ Code, Message string }
}

// set takes no context: a call that is cut short leaves the task's state unknown.
func (a Agent) set(wanted agentRequest) error {
	ctx, cancel := context.WithTimeout(context.Background(), CallTimeout)
	defer cancel()

	body, err := json.Marshal(wanted)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, a.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := a.client.Do(request)
	if err != nil {
		return fmt.Errorf("no answer from the ECS agent: %w", err)
	}
	defer response.Body.Close()

	var reply agentReply
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReplyBytes)).Decode(&reply); err != nil {
		return fmt.Errorf("HTTP %d, but not a task protection reply; check ECS_AGENT_URI, and update an old agent: %w", response.StatusCode, err)
	}
	return reply.verdict(response.StatusCode, wanted.ProtectionEnabled)
}

// verdict reads the body before the status, since ECS's refusals come as HTTP 200.
func (r agentReply) verdict(status int, protected bool) error {
	code, detail := cmp.Or(r.Failure.Reason, r.Error.Code), cmp.Or(r.Failure.Detail, r.Error.Message)
	switch {
	case strings.Contains(code+detail, "TASK_STOPPING_OR_STOPPED"):
		return ErrStopping
	case protected && strings.Contains(code+detail, "DEPLOYMENT_BLOCKED"):
		return ErrBlocked
	case code == "" && status == http.StatusOK && r.Protection != nil && r.Protection.ProtectionEnabled == protected:
		return nil
	case code == "":
		return fmt.Errorf("the ECS agent answered HTTP %d without confirming the change", status)
	}
	err := fmt.Errorf("ECS answered %.100s %.300q%s", code, detail, adviceFor(code))
	if status < http.StatusInternalServerError {
		return Refusal{err}
	}
	return err
}

func adviceFor(code string) string {
	switch code {
	case "AccessDeniedException":
		return ": give the task a task role that allows ecs:UpdateTaskProtection"
	case "TASK_NOT_VALID":
		return ": only a task that belongs to a service can be protected"
	case "ThrottlingException":
		return ": the account's tasks call too often; with ecsprotect, set Config.HasWork, or raise Linger and MaxRest"
	}
	return ""
}
