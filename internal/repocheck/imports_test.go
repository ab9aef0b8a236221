package repocheck

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/release"
)

// dependencies maps each of the module's packages, by its folder, to all that it links.
func dependencies(t *testing.T) map[string][]string {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, release.Module+"/...").Output()
	require.NoError(t, err)
	all := map[string][]string{}
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		all[strings.TrimPrefix(fields[0], release.Module+"/")] = fields[1:]
	}
	require.Contains(t, all, "core")
	return all
}

func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") })
}

func TestImportsRunOneWay(t *testing.T) {
	// A top folder may import only those on the floors below it.
	floors := [][]string{{"internal", "helm", "terraform"}, {"core"}, {"scaling", "scrape", "source"}, {"sink"}, {"middleware"}, {"cmd", "examples"}}
	floorOf := func(pkg string) int {
		floor := slices.IndexFunc(floors, func(folders []string) bool { return within(pkg, folders...) })
		require.NotEqual(t, -1, floor, "give %s a floor", pkg)
		return floor
	}
	for pkg, deps := range dependencies(t) {
		top, _, _ := strings.Cut(pkg, "/")
		for _, dep := range deps {
			dep, ours := strings.CutPrefix(dep, release.Module+"/")
			sharesFaults := pkg == "scaling/ecsprotect/ecsprotecttest" && dep == "sink/sinktest" // its API takes a sinktest.Fault
			if ours && !within(dep, top) && !sharesFaults {
				assert.Less(t, floorOf(dep), floorOf(pkg), "%s imports %s", pkg, dep)
			}
		}
	}
}

func TestEachSDKIsLinkedOnlyByItsUsers(t *testing.T) {
	// Each SDK's paths, and the only packages of the library that may link it.
	sdks := []struct{ paths, users []string }{
		{[]string{"github.com/aws"}, []string{"sink/cloudwatch", "source/sqssource", "scaling/ecsprotect/ecsapi"}},
		{[]string{"github.com/aws/aws-sdk-go-v2/service/ecs"}, []string{"scaling/ecsprotect/ecsapi"}},
		{[]string{"github.com/aws/aws-sdk-go-v2/service/cloudwatch"}, []string{"sink/cloudwatch"}},
		{[]string{"github.com/aws/aws-sdk-go-v2/service/sqs"}, []string{"source/sqssource"}},
		{[]string{"cloud.google.com", "google.golang.org/api", "google.golang.org/grpc"}, []string{"sink/gcm"}},
		{[]string{"github.com/Azure", "github.com/AzureAD"}, []string{"sink/azure"}},
	}
	for pkg, deps := range dependencies(t) {
		for _, dep := range deps {
			if dep == "testing" {
				assert.Contains(t, []string{"core/coretest", "internal/testenv", "middleware/internal/middlewaretest"}, pkg, "only helpers of tests may link testing")
			}
			for _, sdk := range sdks {
				if within(dep, sdk.paths...) && !within(pkg, "cmd", "examples") {
					assert.True(t, within(pkg, sdk.users...), "%s links %s, which is for %s", pkg, dep, sdk.users)
				}
			}
		}
	}
}
