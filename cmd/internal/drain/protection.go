package drain

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/scalesignal/scalesignal/internal/ecsagent"
)

// protection tracks the task's scale-in protection, as last confirmed by the ECS agent.
type protection struct {
	agent  ecsagent.Agent
	expiry time.Duration
	now    func() time.Time
	logger *slog.Logger

	until    time.Time
	released bool   // false also at first, since an earlier process of this task may have protected it
	standing string // the event that was logged last
}

func (p *protection) left() time.Duration { return p.until.Sub(p.now()) }

// keep renews the protection if less than atLeast of it is left.
func (p *protection) keep(atLeast time.Duration) {
	if p.left() < atLeast {
		_ = p.take() // it is logged, and tried again
	}
}

func (p *protection) take() error {
	began := p.now()
	p.released = false
	err := p.agent.Protect(p.expiry)
	switch {
	case err == nil:
		p.until = began.Add(p.expiry)
		p.log(slog.LevelInfo, "protected", "the task is protected")
	case errors.Is(err, ecsagent.ErrBlocked):
		p.until = time.Time{} // AWS does not promise that the earlier protection survives a refusal
		p.log(slog.LevelInfo, "protection_blocked", "protection refused for now, as ECS has more protected tasks than it wants")
	case errors.Is(err, ecsagent.ErrStopping):
		p.log(slog.LevelInfo, "task_stopping", "ECS is stopping this task")
	default:
		p.log(slog.LevelWarn, "protection_failed", "cannot protect the task; jobs go on, and scale-in may interrupt them", "error", err)
	}
	return err
}

func (p *protection) release() {
	if p.released {
		return
	}
	p.until, p.standing = time.Time{}, ""
	err := p.agent.Release()
	if p.released = err == nil || errors.Is(err, ecsagent.ErrStopping); !p.released {
		p.logger.Warn("scalesignal: cannot give up the task's protection, which ends with the task or expires", "event", "release_failed", "error", err)
	}
}

func (p *protection) log(level slog.Level, event, message string, args ...any) {
	if p.standing != event {
		p.standing = event
		p.logger.With("event", event).Log(context.Background(), level, "scalesignal: "+message, args...)
	}
}
