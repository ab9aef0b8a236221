package surplus

import (
	"context"
	"fmt"
)

// A Reader asks ECS about one task's service. Each call is one request to the API.
type Reader interface {
	// Describe fails for a task that is not in a service with rolling or blue/green deployments of ECS's own.
	Describe(ctx context.Context) (Service, error)
	// List returns up to 100 of the tasks that ECS means to keep running in this task's deployment, in any order.
	// The first page has the token "", and next is "" after the last.
	List(ctx context.Context, token string) (tasks []string, next string, err error)
}

// A Service is what one task knows of its ECS service.
type Service struct {
	// Task is this task as [Reader.List] names it, and Deployment is the ID of its deployment.
	Task, Deployment string
	// Unhealthy is whether this task's worker fails its health check.
	Unhealthy bool

	Desired int
	// Deployments has the primary one first, and then the others from the newest.
	Deployments []Deployment
	// MinimumHealthyPercent and MaximumPercent bound the running tasks during a deployment, as shares of Desired.
	MinimumHealthyPercent, MaximumPercent int
	// Bakes is whether a deployment keeps the old tasks for a while beside the new, as blue/green does.
	Bakes bool
	// Rebalances is whether ECS moves tasks between availability zones.
	Rebalances bool
	// CircuitBreaker is whether ECS gives up a deployment in which too many tasks fail.
	CircuitBreaker bool
}

// A Deployment is the tasks of one revision.
type Deployment struct {
	ID               string
	Running, Pending int
}

func (s Service) tasks() (n int) {
	for _, d := range s.Deployments {
		n += d.Running + d.Pending
	}
	return n
}

// quota is how many tasks of a deployment are to stay. An old deployment keeps only enough for the minimum healthy
// percent: if that is 100% of 10 tasks, and 4 newer ones run, it keeps 6.
func (s Service) quota(deployment int) int {
	if deployment == 0 {
		return s.Desired
	}
	needed := min(s.Desired, (s.Desired*s.MinimumHealthyPercent+99)/100)
	for _, newer := range s.Deployments[:deployment] {
		needed -= newer.Running
	}
	return max(needed, 0)
}

// problems names the settings under which a drain or a deployment does not end as it should, each with its fix.
func (s Service) problems() (found []string) {
	if s.MaximumPercent < 200 && s.MinimumHealthyPercent > 0 {
		found = append(found, fmt.Sprintf("with maximumPercent %d and minimumHealthyPercent %d, a small service can neither start a new task "+
			"nor drain an old one, so a deployment hangs: set maximumPercent to 200", s.MaximumPercent, s.MinimumHealthyPercent))
	}
	if s.Bakes {
		found = append(found, "old tasks drain as soon as new ones run, and do not wait for the bake time: set the deployment strategy to ROLLING")
	}
	if s.Rebalances {
		found = append(found, "ECS cannot choose which protected task goes, so moving tasks between zones may never end: "+
			"set availabilityZoneRebalancing to DISABLED")
	}
	return found
}
