//go:build live

package pgjobs

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func TestTheCommandReadsBothLibraries(t *testing.T) {
	program := filepath.Join(t.TempDir(), "scalesignal")
	output, err := exec.Command("go", "build", "-C", testenv.Root(t), "-o", program, "./cmd/scalesignal").CombinedOutput()
	require.NoError(t, err, "%s", output)

	d := startDatabase(t)
	b, g := d.openPgBoss(t, options{}, "emails"), d.openGraphile(t)
	b.add(t, 5, "slow", nil)
	g.add(t, 5, "slow", nil)
	g.must(t, "runWorker", "emails", 1, 5)
	pgBoss, graphile := "--source=pg-boss --pg-boss-schema="+b.schema, "--source=graphile --graphile-schema="+g.schema
	for flags, want := range map[string]string{
		pgBoss:                                     "cluster.jobs.queued 5 ",
		pgBoss + " --pg-boss-max-queued=3":         "cluster.jobs.queued 3 ",
		pgBoss + " --queues=email":                 `pg-boss has no queue "email"`,
		"--source=pg-boss":                         "SCALESIGNAL_PG_BOSS_SCHEMA",
		graphile + " --graphile-concurrent-jobs=1": "cluster.jobs.queued 4 ",
		graphile + " --queues=email":               `Warning: The store does not list queue "email"`,
		"--source=graphile":                        "SCALESIGNAL_GRAPHILE_SCHEMA",
	} {
		check := exec.Command(program, strings.Fields("check --dry-run --fleet=orders "+flags)...)
		check.Env = []string{"SCALESIGNAL_STORE_URL=" + d.url}
		output, _ := check.CombinedOutput() // the words say whether it failed
		assert.Contains(t, strings.Join(strings.Fields(string(output)), " "), want, flags)
	}
}
