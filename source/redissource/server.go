package redissource

import (
	"context"
	_ "embed" // for the script
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// The rules of ACL SETUSER that every source needs, and those that Celery's needs besides.
const (
	leastACL  = "%R~* +@read -@dangerous +eval_ro +time +info +select"
	celeryACL = "resetchannels &*celeryev/worker.* +subscribe +ping +pubsub|numpat"
)

//go:embed replica.lua
var replicaGuard string

// A server runs scripts. It puts replica.lua before each, which fails on a replica that has lost its primary.
type server struct {
	client redis.UniversalClient
	// plainEval is set while EVAL works and EVAL_RO does not: before Redis 7, or for a user who has only EVAL.
	plainEval bool
}

// A call is one run of a script.
type call struct {
	about string // what it reads, for an error
	keys  []string
	args  []any
}

func aboutQueue(queue string) string { return fmt.Sprintf("queue %.100q", queue) }

// run makes the calls in one round trip, and returns a reply for each.
func (s *server) run(ctx context.Context, script string, calls ...call) ([]*redis.Cmd, error) {
	replies, err := s.send(ctx, script, calls)
	if !s.plainEval && mentions(err, "ERR unknown command", "the 'eval_ro' command") {
		s.plainEval = true
		replies, err = s.send(ctx, script, calls)
	}
	s.plainEval = s.plainEval && err == nil // the server or the user's rights may have changed
	if isDenied(err) {
		return nil, fmt.Errorf("%w: give this user the rules %s (before Redis 7, ~* and +eval in place of %%R~* and +eval_ro)", err, leastACL)
	}
	return replies, err
}

// send gives the whole script, since its hash would take a second trip after each restart or failover.
func (s *server) send(ctx context.Context, script string, calls []call) ([]*redis.Cmd, error) {
	pipe := s.client.Pipeline()
	eval := pipe.EvalRO
	if s.plainEval {
		eval = pipe.Eval
	}
	replies := make([]*redis.Cmd, len(calls))
	for i, call := range calls {
		replies[i] = eval(ctx, replicaGuard+script, call.keys, call.args...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		for i, reply := range replies {
			if reply.Err() != nil {
				return nil, fmt.Errorf("redissource: reading %s: %w", calls[i].about, reply.Err())
			}
		}
		return nil, fmt.Errorf("redissource: %w", err)
	}
	return replies, nil
}

// runJSON is run for a script that answers in JSON.
func runJSON[T any](ctx context.Context, s *server, script string, calls ...call) ([]T, error) {
	replies, err := s.run(ctx, script, calls...)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(replies))
	for i, reply := range replies {
		text, _ := reply.Val().(string)
		if err := json.Unmarshal([]byte(text), &values[i]); err != nil {
			return nil, fmt.Errorf("redissource: %s has an unexpected reply: %w", calls[i].about, err)
		}
	}
	return values, nil
}

// A luaList reads an array from Lua's encoder, which writes an empty one as {}.
type luaList[T any] []T

func (l *luaList[T]) UnmarshalJSON(text []byte) error {
	if string(text) == "{}" {
		return nil
	}
	return json.Unmarshal(text, (*[]T)(l))
}

func prefixed(prefix string, names []string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = prefix + name
	}
	return keys
}

func anys(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}

// isDenied reports whether err is an ACL denial, even from inside a script, where each version of Redis words it differently.
func isDenied(err error) bool {
	return mentions(err, "NOPERM", "ACL failure in script", "The user executing the script")
}

func mentions(err error, phrases ...string) bool {
	return err != nil && slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(err.Error(), phrase) })
}
