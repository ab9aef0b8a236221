package ecsprotect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/surplus"
)

// A ServiceReader reads the task's ECS service. Package ecsapi has the one that there is.
type ServiceReader = surplus.Reader

// Config configures a [Protector]. Only AgentURI is required.
type Config struct {
	// AgentURI is the value of ECS_AGENT_URI, which ECS sets in every container.
	AgentURI string
	// HTTPClient reaches the agent. The default uses no proxy, since the agent is link-local.
	HTTPClient *http.Client
	// Service, which is ecsapi.New(ecsapi.Config{}), lets the task see whether it is one too many, so that just
	// the surplus drains. Without it, and while it fails, the task goes by ECS's refusals and by MaxShift.
	Service ServiceReader
	// OtherSamplers are those of the task's other pools. The task is protected while any has work, and all
	// pass the one gate, so HasWork must look at all their queues.
	OtherSamplers []*core.Sampler

	// HasWork looks at the queue without claiming. The gate of an idle task opens only if it returns
	// true or fails, so an idle poller never calls the agent and still starts a job at once.
	// It must be safe for concurrent use.
	HasWork func(context.Context) (bool, error)
	// MaxRest bounds how long the gate stays shut after protection was taken and no job came of it.
	// Without HasWork, a job may wait this long for an idle task. The default is 30 seconds.
	MaxRest time.Duration
	// Linger keeps protection after the last job, so that short jobs do not cost two calls each.
	// The default is 5 seconds.
	Linger time.Duration
	// Expiry is how long protection outlasts its last renewal, in whole minutes from 2 minutes to
	// 48 hours. ECS can refuse a renewal, so make it longer than the longest job. The default is 2 hours.
	Expiry time.Duration
	// MaxShift bounds how long a task that is never idle takes jobs before it drains and rests unprotected
	// for 30 seconds, which lets a deployment replace it. Each task takes from half of it to all of it, by
	// its sampler's Instance. The default is 20 minutes, or six times the shift's longest job if that is more.
	MaxShift time.Duration

	// OnDrain is told when draining starts and ends, so that a job library which does not pass the gate
	// can stop and resume claiming. It must return quickly, and must not call the Protector.
	OnDrain func(draining bool)
}

func (c Config) withDefaults() Config {
	c.MaxRest = cmp.Or(c.MaxRest, 30*time.Second)
	c.Linger = cmp.Or(c.Linger, 5*time.Second)
	c.Expiry = cmp.Or(c.Expiry, 2*time.Hour)
	return c
}

func (c Config) validate() error {
	var errs []error
	check := func(ok bool, field string, value any, allowed string) {
		if !ok {
			errs = append(errs, fmt.Errorf("ecsprotect: Config.%s is %q: %s", field, value, allowed))
		}
	}
	uri, err := url.Parse(c.AgentURI)
	check(err == nil && (uri.Scheme == "http" || uri.Scheme == "https") && uri.Host != "", "AgentURI", c.AgentURI,
		"use the value of ECS_AGENT_URI, which is set only inside an ECS task")
	check(c.MaxRest >= time.Second, "MaxRest", c.MaxRest, "use 1s or more")
	check(c.Linger > 0, "Linger", c.Linger, "use a positive duration")
	check(c.Expiry >= 2*renewEvery && c.Expiry <= ecsagent.MaxExpiry && c.Expiry%time.Minute == 0, "Expiry", c.Expiry,
		"use whole minutes from 2m to 48h, and more than the longest job takes")
	check(c.MaxShift == 0 || c.MaxShift >= time.Minute, "MaxShift", c.MaxShift, "use 1m or more")
	if slices.ContainsFunc(c.OtherSamplers, hasNoJobs) {
		errs = append(errs, errors.New("ecsprotect: Config.OtherSamplers holds nil or a Watcher: give only samplers that run jobs"))
	}
	return errors.Join(errs...)
}

func hasNoJobs(sampler *core.Sampler) bool {
	return sampler == nil || sampler.Config().Watcher
}
