package simulate

import (
	"context"
	"time"

	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
)

// protection is a worker's real ecsprotect. A nil one lets every claim through.
type protection struct{ *ecsprotect.Protector }

func (p *protection) enter() (leave func(), ok bool) {
	if p == nil {
		return func() {}, true
	}
	return p.TryEnter(context.Background())
}

// newAgent refuses protection when it would leave more tasks protected than ECS wants.
func (s *simulation) newAgent() *ecsprotecttest.Agent {
	return ecsprotecttest.NewAgent(ecsprotecttest.Config{Now: s.clock.wall, InMemory: true, Blocked: func(task string) bool {
		return s.count(func(in *instance) bool { return s.isProtected(in) && in.task != task }) >= s.desired
	}})
}

func (s *simulation) isProtected(in *instance) bool {
	return s.agent != nil && s.agent.Protected(in.task)
}

func (s *simulation) protect(in *instance) {
	if s.config.Exec {
		s.wrap(in)
	}
	if !s.config.Protect {
		return
	}
	protector, err := ecsprotect.New(in.Sampler, ecsprotect.Config{
		AgentURI: s.agent.URI(in.task), HTTPClient: s.agent.Client(),
		HasWork: func(context.Context) (bool, error) { return s.store.next(s.store.queues) != nil, nil },
	})
	if s.failOn(err) {
		return
	}
	in.guard = &protection{protector}
	s.clock.every(s.clock.now()+s.upTo(time.Second), time.Second, func() bool {
		if in.phase == serving {
			protector.Step()
			s.poll(in)
		}
		return in.phase == serving
	})
}
