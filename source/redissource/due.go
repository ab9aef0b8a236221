package redissource

import (
	"context"
	_ "embed" // for the script

	"github.com/scalesignal/scalesignal/source/internal/due"
)

// dueScript is the shared start of the scripts that count delayed jobs. dueCountScript completes it for sets that hold one queue each.
//
//go:embed due.lua
var dueScript string

const dueCountScript = `local counts = {}
for _, set in ipairs(KEYS) do
  for step = 1, count_between(set, 0, steps) > 0 and steps or 0 do counts[step] = (counts[step] or 0) + count_between(set, step - 1, step) end
end
return #counts > 0 and cjson.encode(counts) or '[]'`

// dueCall counts the delayed jobs in sorted sets. Their scores are times, in units of 1/scale seconds.
func dueCall(about string, sets []string, scale float64) call {
	return call{about, sets, []any{scale, due.Step.Seconds(), due.Steps}}
}

func countDue(ctx context.Context, server *server, calls []call) ([]due.Counts, error) {
	return runJSON[due.Counts](ctx, server, dueScript+dueCountScript, calls...)
}
