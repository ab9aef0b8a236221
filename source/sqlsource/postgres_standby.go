package sqlsource

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

const (
	beforeQuestions = "before_questions" // a savepoint

	// maxReplayLag is how far a standby that is still replaying may be behind. It is also how long
	// PostgreSQL lets a query hold replay up, by default.
	maxReplayLag = "30 seconds"
	// After an idle spell even a current standby's last commit is old, so it is polled briefly to see whether it catches up.
	catchUpPolls, catchUpPause = 20, 50 * time.Millisecond
)

// A standby is a server that may be a copy of another.
type standby struct {
	tx     *sql.Tx
	doubts []string
}

// requireCurrent fails if the server is known to be a stale copy.
func (s *standby) requireCurrent(ctx context.Context) error {
	var isStandby bool
	if err := s.ask(ctx, "is a standby", `SELECT pg_is_in_recovery()`, &isStandby); err != nil || !isStandby {
		return err
	}
	receiving := true // any user sees this view's row, if not its details
	if err := s.ask(ctx, "hears from its primary", `SELECT EXISTS (SELECT FROM pg_stat_wal_receiver)`, &receiving); err != nil {
		return err
	}
	if !receiving {
		return errors.New("this standby is not streaming from its primary, so it may lack jobs: restore replication, or read the primary")
	}
	return s.requireReplay(ctx)
}

const replayQuery = `
SELECT coalesce(pg_last_wal_receive_lsn() - '0/0', 0)::bigint, coalesce(pg_last_wal_replay_lsn() - '0/0', 0)::bigint,
	coalesce(pg_last_xact_replay_timestamp() > now() - interval '` + maxReplayLag + `', false) AND NOT pg_is_wal_replay_paused()`

func (s *standby) requireReplay(ctx context.Context) error {
	var goal int64 // what had been received at the first poll
	for poll := range catchUpPolls {
		var received, replayed int64
		keepsUp := true
		if err := s.ask(ctx, "replays what it receives", replayQuery, &received, &replayed, &keepsUp); err != nil {
			return err
		}
		if poll == 0 {
			goal = received
		}
		if keepsUp || replayed >= goal {
			return nil
		}
		select {
		case <-time.After(catchUpPause):
		case <-ctx.Done():
			return fmt.Errorf("waiting for the standby's replay: %w", ctx.Err())
		}
	}
	return errors.New("this standby's replay is paused or over " + maxReplayLag + " behind, so it may lack jobs: let it catch up, or read the primary")
}

// ask leaves answers as they are, and notes a doubt, if the server refuses the question.
func (s *standby) ask(ctx context.Context, whether, query string, answers ...any) error {
	err := s.tx.QueryRowContext(ctx, query).Scan(answers...)
	if err == nil {
		return nil
	}
	if _, broken := s.tx.ExecContext(ctx, "ROLLBACK TO "+beforeQuestions); broken != nil || isPassing(err) {
		return fmt.Errorf("asking whether the server %s: %w", whether, err)
	}
	s.doubts = append(s.doubts, fmt.Sprintf(
		"PostgreSQL would not say whether it %s, so a stale standby would go unnoticed. Read the primary, or allow this: %v.", whether, err))
	return nil
}
