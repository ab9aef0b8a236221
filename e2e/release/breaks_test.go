package release

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// An intendedBreak is a change that users gain from, and must be told how to follow.
type intendedBreak struct {
	// test finds the break, and finding matches what it says. Both are empty for a break that only running would show.
	test, finding string
	// step is quoted from the break's upgrade step in the changelog.
	step string
}

// intended is emptied at each release.
var intended = []intendedBreak{
	{step: "Have the workers share one list, or leave it out"},
	{step: "set `--sqs-deletes after-job`"},
	{step: "unless every task has `acks_late` and you set `--celery-acks-late`"},
	{step: "Choose with `--duration-column`"},
	{"TestModuleInputs", `\w+: the default of (alarm_actions|notification_channels|action_group_ids) was .*, and is null`, "To send alerts to nobody, set it to `[]`"},
	{"TestModuleInputs", `\w+: per_queue\W.*`, "Keep only `target_wait_seconds` and `slots`"},
	{step: "replace a `size_token` that has a `$`"},
	{step: "To model Demand, add `--policy demand`"},
	{
		"TestCommand/subcommands_and_flags", `scalesignal (simulate|tune) --(slots-per-instance|target-utilization|hold-seconds) was .*, and is \w+ with default zero`,
		"To model the old defaults, add",
	},
	{step: "add `policy = \"demand\"`"},
	{step: "Upgrade the middleware together with the root module"},
	{"TestModuleInputs", `containerapps: scaler\.identity_id is gone`, "`scaler.identity_id` is gone"},
	{"TestModuleInputs", `\w+: the default of (slots_per_instance|target_utilization|hold_seconds) was [\d.]+, and is null`, noLongerAssumed},
	{"TestUpgrade/ecs", unsetVariables, noLongerAssumed},
	{"TestUpgrade/cloudrun", unsetVariables, noLongerAssumed},
	{"TestUpgrade/containerapps", unsetVariables, noLongerAssumed},
}

const (
	noLongerAssumed = "no longer assume 8 slots, a utilisation of 0.7 or a hold of 300 s"
	unsetVariables  = `output\.wait\.(watcher_)?environment\.SCALESIGNAL_(SLOTS|TARGET_UTILIZATION|HOLD) is gone`
)

func TestEveryIntendedBreakHasAnUpgradeStep(t *testing.T) {
	_, newest, _ := strings.Cut(readFile(t, filepath.Join(testenv.Root(t), "CHANGELOG.md")), "\n## ")
	newest, _, _ = strings.Cut(newest, "\n## ")
	_, steps, _ := strings.Cut(newest, "\n### Upgrading")
	steps, _, _ = strings.Cut(steps, "\n### ")
	for _, b := range intended {
		require.NotEmpty(t, b.step, b.finding)
		assert.Contains(t, strings.Join(strings.Fields(steps), " "), b.step, "the changelog's newest entry lacks an upgrade step")
	}
}

// assertOnlyIntended must be called once by a test, with all that it has found.
func assertOnlyIntended(t *testing.T, breaks []string) {
	t.Helper()
	unexplained := slices.Clone(breaks)
	for _, b := range intended {
		if b.test == t.Name() {
			matches := regexp.MustCompile("^(" + b.finding + ")$").MatchString
			assert.True(t, slices.ContainsFunc(breaks, matches), "this is listed as an intended break, and is none: %s", b.finding)
			unexplained = slices.DeleteFunc(unexplained, matches)
		}
	}
	for _, broken := range unexplained {
		t.Errorf("this breaks the release; undo it, or list it in breaks_test.go: %s", broken)
	}
}
