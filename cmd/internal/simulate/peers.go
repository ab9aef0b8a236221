package simulate

import (
	"cmp"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
)

// A Peer is what a user might pick in place of a module. It reads the store itself.
type Peer string

// The peers.
const (
	KEDA      Peer = "keda"
	TunedKEDA Peer = "keda-tuned"
	AWSRecipe Peer = "aws"
)

// Peers lists them all.
func Peers() []Peer { return []Peer{KEDA, TunedKEDA, AWSRecipe} }

// kedaDefaults is a ScaledObject that says nothing.
func kedaDefaults() policy.ScaledObject {
	return policy.ScaledObject{PollingInterval: 30, CooldownPeriod: 300}
}

// startKEDA has KEDA's and Kubernetes' defaults, and aims at the stated utilisation.
func (s *simulation) startKEDA() {
	s.newScaledObject(kedaDefaults(), s.storeTriggers(func(*queue) float64 { return s.config.statedUtilization() })).start()
}

// startTunedKEDA is what a careful user makes of KEDA who knows the slots and each queue's mean job. Beside its
// running job, a slot may have a quarter of the target's worth of jobs queued. The fleet shrinks after 30 s.
func (s *simulation) startTunedKEDA() {
	jobsPerSlot := map[*queue]float64{}
	for i, mean := range s.workload.MeanJobs() {
		q := s.store.queues[i]
		jobsPerSlot[q] = 1 + 0.25*float64(cmp.Or(q.target, time.Minute))/float64(cmp.Or(mean, time.Minute))
	}
	spec := kedaDefaults()
	spec.Behavior = &policy.Behavior{
		ScaleDown: policy.Rules{StabilizationWindowSeconds: 30},
		// Kubernetes fills these in, once there is any behavior.
		ScaleUp: policy.Rules{Policies: []policy.Limit{{Type: "Pods", Value: 4, PeriodSeconds: 15}, {Type: "Percent", Value: 100, PeriodSeconds: 15}}},
	}
	s.newScaledObject(spec, s.storeTriggers(func(q *queue) float64 { return jobsPerSlot[q] })).start()
}

// storeTriggers has a trigger for each pool's queued and running jobs. The one that asks for most decides.
func (s *simulation) storeTriggers(jobsPerSlot func(*queue) float64) func() (float64, bool) {
	return func() (most float64, known bool) {
		depths, err := s.depths()
		filled := map[*pool]float64{}
		for i, depth := range depths {
			q := s.store.queues[i]
			filled[q.pool] += float64(depth.Queued+depth.Running) / float64(q.pool.slots) / jobsPerSlot(q)
			most = max(most, filled[q.pool])
		}
		return most, err == nil
	}
}

// startAWSRecipe tracks the backlog per task. Its target is the acceptable wait over the time that a
// task takes for a job, and it is told that time exactly.
func (s *simulation) startAWSRecipe() {
	var work time.Duration
	for _, j := range s.workload.Jobs {
		work += j.Duration
	}
	jobsPerSecond := float64(s.config.Slots()*len(s.workload.Jobs)) / work.Seconds()
	backlogPerTask := s.sampled(func() (point metricmath.Point) {
		depths, err := s.depths()
		for _, depth := range depths {
			point.Value += float64(depth.Queued) / float64(max(s.count(isServing), 1))
		}
		point.Present = err == nil
		return point
	})
	tracking := policy.Tracking{Target: cmp.Or(s.config.TargetWaitSeconds, 60) * jobsPerSecond, ScaleOutCooldown: 300, ScaleInCooldown: 300}
	(&autoScaling{simulation: s}).track(tracking, backlogPerTask)
}
