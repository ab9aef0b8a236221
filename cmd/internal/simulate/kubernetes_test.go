package simulate

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/policy"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
)

const noMetric = -1

// follow gives the operator and then the HPA one turn at each metric, and returns the replicas after each.
func follow(spec policy.ScaledObject, from int, metrics ...float64) (replicas []int) {
	config := DefaultConfig(Kubernetes)
	config.MinInstances, config.MaxInstances = 0, 1000
	s := &simulation{config: config, desired: from, workload: workload.Workload{From: time.Hour}, random: rand.New(rand.NewPCG(1, 1))}
	s.scorer = &scorer{simulation: s}
	var metric float64
	o := s.newScaledObject(spec, func() (float64, bool) { return metric, metric != noMetric })
	for _, metric = range metrics {
		s.clock.elapsed.Add(int64(hpaPeriod))
		o.wakeOrSleep()
		o.autoscale()
		replicas = append(replicas, s.desired)
	}
	return replicas
}

func TestTheChartsFleetIsItsSize(t *testing.T) {
	chart, err := policy.ForKubernetes()
	require.NoError(t, err)
	assert.Equal(t, []int{20, 21, 20, 900, 3, 1, 0, 1}, follow(chart, 0, 20, 21, 20, 900, 3, 0, 0, 1))

	chart.Behavior.ScaleUp.Tolerance, chart.Behavior.ScaleDown.Tolerance = nil, nil
	assert.Equal(t, []int{20, 20, 20, 23}, follow(chart, 20, 21, 22, 18, 23), "with the cluster's own tolerance")
}

func TestKEDAOnItsDefaults(t *testing.T) {
	assert.Equal(t, []int{4, 8, 16, 30}, follow(kedaDefaults(), 1, 30, 30, 30, 30))
	assert.Equal(t, []int{4, 8, 16, 30}, follow(kedaDefaults(), 1, 30, 1, 1, 1), "it grows towards a need that has passed")
	assert.Equal(t, []int{10, 1}, follow(kedaDefaults(), 10, slices.Repeat([]float64{1}, 20)...)[18:], "it shrinks after five minutes")
	assert.Equal(t, []int{4, 4}, follow(kedaDefaults(), 1, 30, noMetric), "it holds with no metric")
	assert.Equal(t, []int{1, 0}, follow(kedaDefaults(), 1, make([]float64, 21)...)[19:], "it sleeps after five minutes")
}

func TestOnKubernetesNoOutageShrinksAFleet(t *testing.T) {
	for _, trouble := range []workload.Trouble{workload.StoreOutage, workload.WatcherDown, workload.MonitoringOutage} {
		config := DefaultConfig(Kubernetes)
		config.TargetWaitSeconds, config.SlotsPerInstance, config.MinInstances, config.KeepTimeline = 140, 8, 0, true
		w := workload.NewGenerator(1).Even(5*time.Minute, 20*time.Second, 40)
		w.Trouble, w.TroubleAfter, w.Length = trouble, 4*time.Minute, w.From+time.Hour
		result := mustRun(t, config, w)

		during := result.Timeline[(w.TroubleAfter+hpaPeriod)/time.Second : (w.TroubleAfter+w.TroubleLength())/time.Second]
		require.Zero(t, during[len(during)-1].Demand, "the load ends meanwhile")
		assert.GreaterOrEqual(t, during[0].Desired, 5, trouble)
		assert.Equal(t, during[0].Desired, during[len(during)-1].Desired, trouble)
		assert.Zero(t, result.FinalInstances, trouble)
	}
}

func TestPodsThatDrainLoseNoJob(t *testing.T) {
	w, err := workload.Scenario("heavy", 1)
	require.NoError(t, err)
	config := DefaultConfig(Kubernetes)
	config.TargetWaitSeconds = 140
	require.Positive(t, mustRun(t, config.Beside(TunedKEDA), w).JobsInterrupted)

	config.Drains = true
	assert.Zero(t, mustRun(t, config, w).JobsInterrupted)
	assert.Zero(t, mustRun(t, config.Beside(TunedKEDA), w).JobsInterrupted)
}
