package simulate

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/drain"
	"github.com/scalesignal/scalesignal/internal/ecsagent"
	"github.com/scalesignal/scalesignal/internal/surplus"
)

// A wrapper is `scalesignal exec` around an instance's worker, with its real keeper. A nil one changes nothing.
type wrapper struct {
	*simulation
	instance *instance
	keeper   *drain.Keeper
	phase    drain.Phase
	steps    int // a step that was scheduled before the last one is void
}

func (s *simulation) wrap(in *instance) {
	w := &wrapper{simulation: s, instance: in}
	w.keeper = drain.New(drain.Config{
		Name: in.task, Agent: ecsagent.New(s.agent.URI(in.task), s.agent.Client()), Service: w, Now: s.clock.wall, Logger: slog.New(logHandler{s}),
	})
	in.exec = w
	w.follow(w.keeper.Step(context.Background()))
}

func (w *wrapper) letsWork() bool { return w == nil || w.phase == drain.Working }

func (w *wrapper) follow(phase drain.Phase, wait time.Duration) {
	in, began := w.instance, phase != w.phase
	w.phase = phase
	w.steps++
	step := w.steps
	w.clock.after(wait, func() {
		if step == w.steps && in.phase == serving {
			w.follow(w.keeper.Step(context.Background()))
		}
	})
	switch {
	case phase == drain.Over:
		w.exit(in, true)
	case began && phase == drain.Working:
		w.poll(in)
	case began && phase == drain.Draining:
		if in.process != nil {
			in.Worker().SetDraining(true)
		}
		w.noteIdle()
	}
}

// noteIdle has a worker that drains exit with its last job.
func (w *wrapper) noteIdle() {
	if w != nil && len(w.instance.attempts) == 0 && (w.phase == drain.Draining || w.phase == drain.Overdue) {
		w.stopProcess(w.instance.process, true)
		w.instance.process = nil
		w.follow(w.keeper.WorkerExited())
	}
}

func deploymentOf(in *instance) string {
	if in.outdated {
		return "old"
	}
	return "new"
}

func (w *wrapper) Describe(context.Context) (surplus.Service, error) {
	service := surplus.Service{
		Task: w.instance.task, Deployment: deploymentOf(w.instance), Desired: w.desired, MinimumHealthyPercent: 100, MaximumPercent: 200,
		Deployments: []surplus.Deployment{{ID: "new"}, {ID: "old"}},
	}
	for _, in := range w.instances {
		deployment := &service.Deployments[0]
		if in.outdated {
			deployment = &service.Deployments[1]
		}
		if in.phase == starting {
			deployment.Pending++
		} else {
			deployment.Running++
		}
	}
	service.Deployments = slices.DeleteFunc(service.Deployments, func(d surplus.Deployment) bool { return d == surplus.Deployment{ID: "old"} })
	return service, nil
}

// List has one page, however many tasks there are.
func (w *wrapper) List(context.Context, string) (tasks []string, next string, err error) {
	for _, in := range w.instances {
		if in.phase <= serving && in.outdated == w.instance.outdated {
			tasks = append(tasks, in.task)
		}
	}
	return tasks, "", nil
}
