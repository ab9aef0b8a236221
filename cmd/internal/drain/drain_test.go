package drain

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

type serviceConfig = ecsprotecttest.ServiceConfig

func TestWithoutAKeeperScaleInAndDeploymentsInterruptJobs(t *testing.T) {
	f := newFleet(t, serviceConfig{}, 0)
	f.unkept = true
	f.scale(6)
	f.scale(2)
	assert.Equal(t, 4, f.interrupted)
	f.deploy()
	assert.Equal(t, 6, f.interrupted)
}

func TestUnderEveryReadingOfECSNoJobIsInterrupted(t *testing.T) {
	for _, reading := range ecsprotecttest.Readings() {
		t.Run(fmt.Sprint(reading), func(t *testing.T) {
			f := newFleet(t, serviceConfig{Undocumented: reading, CircuitBreaker: true}, 6)
			f.scale(3)
			assert.Equal(t, 3, f.drains)
			f.deploy()
			assert.Equal(t, 6, f.drains)
			assert.Zero(t, f.interrupted)
			assert.GreaterOrEqual(t, f.fewestWorking, 3)
			assert.False(t, f.BreakerTripped())
		})
	}
}

// Renewals fall due while the service is crowded, where a refusal would cost the protection.
func TestJobsOfHoursOutlastTheRenewals(t *testing.T) {
	f := newFleet(t, serviceConfig{Undocumented: harshest()}, 0)
	f.job, f.tick = 110*time.Minute, 10*time.Second
	f.scale(4)
	f.pass(5*time.Hour + 59*time.Minute)
	f.scale(2)
	f.deploy()
	f.scale(0)
	assert.Zero(t, f.interrupted)
}

func harshest() ecsprotecttest.Undocumented {
	readings := ecsprotecttest.Readings()
	return readings[len(readings)-1]
}

func TestUpToAHundredTasksExactlyTheSurplusDrains(t *testing.T) {
	for _, c := range []struct{ from, to int }{{2, 1}, {37, 36}, {100, 99}, {100, 40}, {100, 0}} {
		f := newFleet(t, serviceConfig{Undocumented: harshest()}, c.from)
		f.scale(c.to)
		assert.Equal(t, []int{c.from - c.to, 0}, []int{f.drains, f.interrupted}, "%+v", c)
	}
}

func TestAThousandTasksKeepToTheirShareOfTheAPI(t *testing.T) {
	for _, to := range []int{900, 500, 100} {
		f := newFleet(t, serviceConfig{Undocumented: harshest()}, 0)
		f.tick = 5 * time.Second
		f.scale(1000)
		f.pass(20 * time.Minute)
		f.drains, f.calls = 0, nil
		took := f.scale(to)
		f.pass(5 * time.Minute)
		rate := f.peakCallsPerSecond(5 * time.Minute)
		t.Logf("to %d: %d drained in %s, at up to %.1f calls a second", to, f.drains, took, rate)
		assert.GreaterOrEqual(t, f.drains, 1000-to)
		assert.LessOrEqual(t, f.drains, (1000-to)*11/10)
		assert.LessOrEqual(t, rate, 5.0)
		assert.Zero(t, f.interrupted)
	}
}

func TestWhenECSFailsWorkersRunAndDeploymentsEnd(t *testing.T) {
	type part interface {
		SetFault(sinktest.Fault)
		Close()
	}
	for name, fail := range map[string]func(part){
		"throttling":  func(p part) { p.SetFault(sinktest.Throttle) },
		"forbidding":  func(p part) { p.SetFault(sinktest.Deny) },
		"failing":     func(p part) { p.SetFault(sinktest.ServerError) },
		"mute":        func(p part) { p.SetFault(sinktest.LoseReply) },
		"unreachable": part.Close,
	} {
		for _, parts := range []string{"the API", "the agent", "the API and the agent"} {
			t.Run(parts+" "+name, func(t *testing.T) {
				f := newFleet(t, serviceConfig{Undocumented: harshest()}, 0)
				f.tick = 5 * time.Second
				f.scale(3)
				if strings.Contains(parts, "API") {
					fail(f.API)
				}
				if strings.Contains(parts, "agent") {
					fail(f.Agent)
				}
				longest := blindLimit + 10*time.Minute
				if parts != "the API" { // nothing can release a protection, so it may have to expire
					longest = DefaultLimit + 2*renewEvery + 5*time.Minute
				}
				assert.Less(t, f.deploy(), longest)
				assert.Equal(t, 3, f.count(Working))
				assert.Zero(t, f.stoppedByKeeper)
				assert.Regexp(t, "level=WARN .* event=(service_unreadable|protection_failed)", f.log.String())
			})
		}
	}
}

func TestProtectionReturnsWithTheAPI(t *testing.T) {
	f := newFleet(t, serviceConfig{}, 4)
	f.API.SetFault(sinktest.Deny)
	f.pass(blindLimit - time.Minute)
	require.Equal(t, 4, f.protected())
	f.pass(10 * time.Minute)
	require.Zero(t, f.protected())
	assert.Equal(t, 4, strings.Count(f.log.String(), "drain_policy"), "each task names the fix once")

	f.API.SetFault(sinktest.NoFault)
	f.pass(6 * time.Minute)
	f.scale(1)
	assert.Zero(t, f.interrupted)
}

func TestAHungJobHoldsItsTaskUntilTheLimit(t *testing.T) {
	for name, neededAgain := range map[string]bool{"ECS stops it": false, "ECS wants it again": true} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, serviceConfig{}, 0)
			f.job, f.limit = 1000*time.Hour, 20*time.Minute
			f.scale(2)
			f.Scale(1)
			f.pass(f.limit)
			require.Equal(t, []int{1, 0}, []int{f.count(Draining), f.interrupted})
			want := 1
			if neededAgain {
				want = 2
			}
			f.Scale(want)
			f.pass(lastGrace + 2*time.Minute)
			assert.Equal(t, []int{want, want, 1}, []int{len(f.tasks), f.count(Working), f.interrupted})
			assert.Contains(t, f.log.String(), "event=drain_overdue")
		})
	}
}

func TestADrainedTaskThatIsNeededAgainMakesWayForANewOne(t *testing.T) {
	f := newFleet(t, serviceConfig{}, 6)
	f.Scale(2)
	f.pass(20 * time.Second)
	require.Equal(t, 4, f.drains)
	f.Scale(6)
	f.pass(f.job + 2*time.Minute)
	assert.Equal(t, []int{6, 0}, []int{f.count(Working), f.interrupted})
}

func TestATaskThatECSIsAboutToStopTakesNoJob(t *testing.T) {
	f := newFleet(t, serviceConfig{Undocumented: ecsprotecttest.Undocumented{BlocksInScaleIn: true, StopDelay: 20 * time.Second}}, 2)
	f.onStart = func() { f.Scale(2) }
	f.Scale(3)
	f.pass(3 * time.Minute)
	assert.True(t, f.Steady())
	assert.Zero(t, f.interrupted)
}

func TestAReplacedTaskGoes(t *testing.T) {
	for _, ignoresProtection := range []bool{false, true} {
		for _, unhealthy := range []bool{false, true} {
			f := newFleet(t, serviceConfig{Undocumented: ecsprotecttest.Undocumented{ReplacesProtected: ignoresProtection}, Rebalances: true}, 4)
			f.Replace(f.tasks[0].name, unhealthy)
			f.pass(30 * time.Minute)
			assert.Zero(t, f.stoppedByKeeper)
			assert.Equal(t, ignoresProtection, f.interrupted > 0, "only ECS can cut a job short")
			if unhealthy || ignoresProtection {
				assert.True(t, f.Steady())
			}
			assert.Contains(t, f.log.String(), "set availabilityZoneRebalancing to DISABLED")
		}
	}
}

func TestADeploymentWithNoRoomToGrowDrainsDownToItsMinimum(t *testing.T) {
	f := newFleet(t, serviceConfig{MinimumHealthyPercent: 50, MaximumPercent: 100}, 6)
	f.deploy()
	assert.Zero(t, f.interrupted)
	assert.GreaterOrEqual(t, f.fewestWorking, 3)
	assert.Contains(t, f.log.String(), "set maximumPercent to 200")
}
