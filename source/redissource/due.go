package redissource

import (
	"context"
	_ "embed" // for the script

	"github.com/scalesignal/scalesignal/source/internal/due"
)

// dueScript is the head of a script, and dueCountScript its end where a set has the jobs of one queue.
//
//go:embed due.lua
var dueScript string

const dueCountScript = `local counts = {}
for _, set in ipairs(KEYS) do
  for step = 1, count_between(set, 0, steps) > 0 and steps or 0 do counts[step] = (counts[step] or 0) + count_between(set, step - 1, step) end
end
return #counts > 0 and cjson.encode(counts) or '[]'`

// dueCall is for sets whose scores count so many units in a second.
func dueCall(about string, sets []string, scale float64) call {
	return call{about, sets, []any{scale, due.Step.Seconds(), due.Steps}}
}

func countDue(ctx context.Context, server *server, calls []call) ([]due.Counts, error) {
	return runJSON[due.Counts](ctx, server, dueScript+dueCountScript, calls...)
}
