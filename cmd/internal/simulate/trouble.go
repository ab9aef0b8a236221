package simulate

import (
	"math"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// deadClaims is how many jobs the trouble of that name adds to the running ones.
const deadClaims = 500

func (s *simulation) strike() {
	outage := func(set func(on bool)) {
		set(true)
		s.clock.after(s.workload.TroubleLength(), func() { set(false) })
	}
	switch s.workload.Trouble {
	case workload.StoreOutage:
		outage(func(on bool) { s.store.unreadable = on })
	case workload.MuteWorkers:
		outage(func(on bool) {
			s.condition = func(p *process) condition { return condition{mute: on && p != s.watcher} }
		})
	case workload.PartlyMute:
		outage(func(on bool) {
			s.condition = func(p *process) condition { return condition{mute: on && p != s.watcher && p.number%4 != 0} }
		})
	case workload.MonitoringOutage:
		outage(func(on bool) {
			if s.cloudDown = on; s.cloud.Fake != nil {
				s.cloud.SetFault(map[bool]sinktest.Fault{true: sinktest.ServerError, false: sinktest.NoFault}[on])
			}
		})
	case workload.Stall:
		outage(func(on bool) {
			s.stalled = on
			s.setSpeed()
		})
	case workload.NoCapacity:
		outage(func(on bool) { s.room = map[bool]int{true: len(s.instances), false: math.MaxInt}[on] })
	case workload.DeadClaims:
		outage(func(on bool) { s.store.queues[0].running += map[bool]int{true: deadClaims, false: -deadClaims}[on] })
	case workload.CrashLoop:
		outage(func(on bool) { s.crashing = on })
	case workload.WatcherDown:
		if s.watcher != nil {
			s.stopProcess(s.watcher, false)
			s.size = nil
			s.clock.after(s.workload.TroubleLength(), func() { s.watcher = s.startProcess(true) })
		}
	case workload.Rollout:
		for _, in := range s.filter(isServing) {
			in.outdated = true
		}
		s.restartWatcher()
	case workload.Crash:
		for _, in := range slices.Clone(s.instances[:len(s.instances)/2]) {
			s.exit(in, false)
		}
	case workload.Restart:
		s.restartWatcher()
		for _, in := range s.filter(func(in *instance) bool { return isServing(in) && in.process != nil }) {
			s.stopProcess(in.process, false)
			in.process = s.startProcess(false)
			for _, a := range in.attempts {
				a.run = in.begin(a.job)
			}
		}
	}
}

// restartWatcher leaves a Demand policy's alone, since that one remembers nothing.
func (s *simulation) restartWatcher() {
	if s.watcher != nil && s.sizing != nil {
		s.stopProcess(s.watcher, true)
		s.watcher = s.startProcess(true)
	}
}

// stageLastingTroubles begins those that may come beside another.
func (s *simulation) stageLastingTroubles() {
	w := s.workload
	s.knee = w.Knee
	if w.Knee.Lasts > 0 {
		s.clock.at(w.From+w.Knee.Lasts, func() {
			s.knee = workload.Knee{}
			s.setSpeed()
		})
	}
	s.clock.at(w.From, func() {
		if s.store.unserved = w.Unserved; w.Stuck {
			s.store.stuckSince = new(s.clock.now())
		}
	})
}

// addWork counts attempts that begin or end, which past a knee changes the speed of all.
func (s *simulation) addWork(attempts int) {
	if s.working += attempts; s.knee.Jobs > 0 {
		s.setSpeed()
	}
}

func (s *simulation) setSpeed() {
	if s.stalled {
		s.clock.setSpeed(0)
	} else {
		s.clock.setSpeed(s.knee.Speed(s.working))
	}
}

// crashSoon gives a worker a second to fill its slots. Its claims stay for as long as the trouble lasts.
func (s *simulation) crashSoon(in *instance) {
	s.clock.after(time.Second, func() {
		if in.phase != exited {
			s.exit(in, false)
		}
	})
}
