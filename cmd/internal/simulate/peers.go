package simulate

import (
	"cmp"
	"context"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy/metricmath"
)

// A Peer is what a user might pick in place of a module. It reads the store itself.
type Peer string

// The peers.
const (
	KEDA      Peer = "keda"
	AWSRecipe Peer = "aws"
)

// Peers lists them all.
func Peers() []Peer { return []Peer{KEDA, AWSRecipe} }

// startKEDA has a trigger for each pool's queued and running jobs, and Kubernetes' defaults.
func (s *simulation) startKEDA() {
	k := s.newKEDA()
	k.threshold, k.tolerance, k.cooldown = s.config.TargetUtilization, 0.1, 5*time.Minute
	k.grown = func(size int) int { return max(2*size, size+4) }
	s.repeat(15*time.Second, func() {
		depths, err := s.store.Depth(context.Background())
		if err != nil {
			return
		}
		filled, most := map[*pool]float64{}, 0.0
		for i, depth := range depths {
			p := s.store.queues[i].pool
			filled[p] += float64(depth.Queued+depth.Running) / float64(p.slots)
			most = max(most, filled[p])
		}
		s.resize(k.size(most))
	})
}

// startAWSRecipe tracks the backlog per task. Its target is the acceptable wait over the time that a
// task takes for a job, and it is told that time exactly.
func (s *simulation) startAWSRecipe() {
	var work time.Duration
	for _, j := range s.workload.Jobs {
		work += j.Duration
	}
	jobsPerSecond := float64(s.config.SlotsPerInstance*len(s.workload.Jobs)) / work.Seconds()
	backlogPerTask := s.sampled(func() (point metricmath.Point) {
		depths, err := s.store.Depth(context.Background())
		for _, depth := range depths {
			point.Value += float64(depth.Queued) / float64(max(s.count(isServing), 1))
		}
		point.Present = err == nil
		return point
	})
	tracking := policy.Tracking{Target: cmp.Or(s.config.TargetWaitSeconds, 60) * jobsPerSecond, ScaleOutCooldown: 300, ScaleInCooldown: 300}
	(&autoScaling{simulation: s}).track(tracking, backlogPerTask)
}
