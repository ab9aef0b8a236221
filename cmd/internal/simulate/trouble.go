package simulate

import (
	"slices"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

func (s *simulation) strike() {
	outage := func(set func(on bool)) {
		set(true)
		s.clock.after(workload.OutageLength, func() { set(false) })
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
			s.cloudDown = on
			s.cloud.SetFault(map[bool]sinktest.Fault{true: sinktest.ServerError, false: sinktest.NoFault}[on])
		})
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
