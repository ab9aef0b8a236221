package ecsprotecttest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"
)

// breakerThreshold is the fewest failed tasks at which the circuit breaker gives up a deployment.
const breakerThreshold = 3

// Undocumented has a switch for each behaviour that AWS does not document. The zero value is the mildest reading.
type Undocumented struct {
	// BlocksPerService counts the protected tasks of all deployments against the desired count, and not only those of the caller's.
	BlocksPerService bool
	// BlocksInScaleIn refuses protection also while there is no deployment.
	BlocksInScaleIn bool
	// BlocksRenewals refuses also a task that is protected already.
	BlocksRenewals bool
	// RefusalUnprotects ends the protection of a task whose renewal is refused.
	RefusalUnprotects bool
	// ShufflesLists gives each ListTasks its own order, in place of the order of the names.
	ShufflesLists bool
	// ExitsTripBreaker counts a task that exits by itself during a deployment as a failure.
	ExitsTripBreaker bool
	// ReplacesProtected stops a task that has been replaced, for its health or its zone, even if it is protected.
	ReplacesProtected bool
	// Staleness is the age of what the API says.
	Staleness time.Duration
	// StopDelay is how long a task must have been unprotected for ECS to stop it.
	StopDelay time.Duration
}

// Readings lists every setting of the switches that bear on scale-in and deployments, from none on to all.
func Readings() (all []Undocumented) {
	for bits := range 1 << 8 {
		on := func(bit int) bool { return bits>>bit&1 == 1 }
		reading := Undocumented{
			BlocksPerService: on(0), BlocksInScaleIn: on(1), BlocksRenewals: on(2), RefusalUnprotects: on(3), ShufflesLists: on(4), ExitsTripBreaker: on(5),
		}
		if on(6) {
			reading.Staleness = 20 * time.Second
		}
		if on(7) {
			reading.StopDelay = time.Minute
		}
		if reading.BlocksRenewals || !reading.RefusalUnprotects { // which needs a refused renewal
			all = append(all, reading)
		}
	}
	return all
}

// ServiceConfig configures a [Service].
type ServiceConfig struct {
	Undocumented
	// Now and InMemory are as in [Config].
	Now      func() time.Time
	InMemory bool
	// Seed decides the tasks' names, and which of them ECS stops.
	Seed uint64
	// Startup is how long a task is pending.
	Startup time.Duration
	// MinimumHealthyPercent and MaximumPercent are 100 and 200 if both are 0.
	MinimumHealthyPercent, MaximumPercent int
	CircuitBreaker, Rebalances            bool
	// Start runs a task's container, and Stop sends it SIGTERM. [Service.Step] calls them. Call [Service.Exited] when it has gone.
	Start, Stop func(task string)
}

// A Service is a fake ECS service with rolling deployments: its scheduler, its tasks' agents, and the API's
// DescribeServices, DescribeTasks and ListTasks. It starts with no task, and is safe for concurrent use.
type Service struct {
	// Agent also serves each task's metadata.
	Agent *Agent
	// API has the rest.
	API *API

	config ServiceConfig

	mu          sync.Mutex
	random      *rand.Rand
	desired     int
	deployments []deployment // from the newest
	tasks       []*task
	failures    int
}

type deployment struct {
	id      string
	created time.Time
}

type task struct {
	name, deployment    string
	startsAt            time.Time
	lastProtected       time.Time
	running, stopping   bool
	replaced, unhealthy bool
}

// NewService starts a service. Close it when done.
func NewService(config ServiceConfig) *Service {
	if config.Now == nil {
		config.Now = time.Now
	}
	if config.MaximumPercent == 0 {
		config.MinimumHealthyPercent, config.MaximumPercent = cmp.Or(config.MinimumHealthyPercent, 100), 200
	}
	s := &Service{config: config, random: rand.New(rand.NewPCG(config.Seed, 0))}
	s.Agent = NewAgent(Config{
		Now: config.Now, InMemory: config.InMemory, Blocked: s.blocks, RefusalUnprotects: config.RefusalUnprotects,
		Stopping:  func(name string) bool { return s.is(name, func(t *task) bool { return t.stopping }) },
		Unhealthy: func(name string) bool { return s.is(name, func(t *task) bool { return t.unhealthy }) },
	})
	s.API = newAPI(config)
	s.Deploy()
	return s
}

// Close stops the agent and the API.
func (s *Service) Close() {
	s.Agent.Close()
	s.API.Close()
}

// Environment has the variables that ECS would give a task, and those that point the SDK at the fake, as "NAME=value".
func (s *Service) Environment(task string) []string {
	return []string{
		"ECS_AGENT_URI=" + s.Agent.URI(task), "ECS_CONTAINER_METADATA_URI_V4=" + s.Agent.MetadataURI(task),
		"AWS_ENDPOINT_URL=" + s.API.URL(), "AWS_ACCESS_KEY_ID=fake", "AWS_SECRET_ACCESS_KEY=fake", "AWS_EC2_METADATA_DISABLED=true",
	}
}

// Scale sets the desired count.
func (s *Service) Scale(desired int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.desired = desired
}

// Deploy begins a deployment.
func (s *Service) Deploy() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deployments = slices.Insert(s.deployments, 0, deployment{fmt.Sprintf("ecs-svc/%019d", s.random.Int64()), s.config.Now()})
}

// Replace has ECS start another task in place of one that is unhealthy or, if not, in a zone that has too many.
func (s *Service) Replace(name string, unhealthy bool) {
	s.is(name, func(t *task) bool {
		t.replaced, t.unhealthy = true, unhealthy
		return true
	})
}

// Exited says that a task's container has gone.
func (s *Service) Exited(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tasks = slices.DeleteFunc(s.tasks, func(t *task) bool {
		if t.name == name && !t.stopping && len(s.deployments) > 1 && s.config.ExitsTripBreaker {
			s.failures++
		}
		return t.name == name
	})
}

// Steady reports whether the service has one deployment, with just the tasks that it wants, all running.
func (s *Service) Steady() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.deployments) == 1 && len(s.tasks) == s.desired && len(s.find(func(t *task) bool { return t.running && !t.stopping && !t.replaced })) == s.desired
}

// BreakerTripped reports whether the circuit breaker would have given up a deployment.
func (s *Service) BreakerTripped() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config.CircuitBreaker && s.failures >= breakerThreshold
}

func (s *Service) is(name string, check func(*task) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.tasks, func(t *task) bool { return t.name == name && check(t) })
}

func (s *Service) find(matches func(*task) bool) (found []*task) {
	for _, t := range s.tasks {
		if matches(t) {
			found = append(found, t)
		}
	}
	return found
}

// blocks refuses a protection that would leave more tasks protected than the service wants.
func (s *Service) blocks(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	caller := s.find(func(t *task) bool { return t.name == name })
	if len(caller) == 0 || len(s.deployments) == 1 && !s.config.BlocksInScaleIn || s.Agent.Protected(name) && !s.config.BlocksRenewals {
		return false
	}
	return len(s.find(func(t *task) bool {
		return t != caller[0] && (s.config.BlocksPerService || t.deployment == caller[0].deployment) && s.Agent.Protected(t.name)
	})) >= s.desired
}
