package cloudrun

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

// everyInput has a value for each input. Those in «» do not decide which resources exist, and so may be unknown.
var everyInput = map[string]string{
	"fleet": `«"orders"»`, "queues": `«["mail"]»`, "slots_per_instance": `«4»`, "interval_seconds": `«15»`, "detail": `«true»`,
	"min_instances": `«0»`, "max_instances": `«9»`, "target_utilization": `«0.5»`, "target_wait_seconds": `«140»`,
	"startup_seconds": `«30»`, "job_seconds": `«5»`, "hold_seconds": `«60»`, "per_queue": `«{ mail = { slots = 2 } }»`,
	"project": `«"shop-1234"»`, "region": `«"us-central1"»`, "service_account": `«"orders@shop-1234.iam.gserviceaccount.com"»`,
	"workload": `{ name = «"orders"» }`, "workload_uid": `«"1"»`, "name_prefix": `«"acme-"»`, "labels": `«{ team = "shop" }»`,
	"image_repository":      `{ project = «"shop-1234"», location = «"us"», name = «"images"» }`,
	"notification_channels": `«["projects/shop-1234/notificationChannels/1"]»`,
	"crema":                 `{ image = «"crema"», base_image = «"java"», operations_role = { name = «"roles/run.viewer"» } }`,
	"create_crema":          `true`, "dashboard": `true`, "disabled_alerts": `["stalled"]`, "external_watcher": `«false»`, "policy": `null`,
	"watcher": `{
		image = «"watcher"», source = «"river"», secret_id = «"projects/shop-1234/secrets/store"», settings = «{ A = "b" }»,
		service_account = { email = «"watcher@shop-1234.iam.gserviceaccount.com"» }, network = «{ network = "a", subnetwork = "b" }»
	}`,
}

func TestAnyInputMayBeSensitiveOrUnknown(t *testing.T) {
	require.ElementsMatch(t, declaredInputs(t), slices.Collect(maps.Keys(everyInput)))

	for program, deferred := range map[string]string{
		tf.Terraform: `«.*?»`,
		tf.OpenTofu:  `«"[^"]*"»`, // strings alone, as its mocks crash on a dynamic block of unknown length
	} {
		t.Run(program, func(t *testing.T) {
			module := tf.Init(t, "deployment", tf.Config{Program: program, Files: map[string]string{
				"main.tf":          providers + sensitiveAndUnknownCalls(regexp.MustCompile(deferred)),
				"apply.tftest.hcl": mocks + "\nrun \"apply\" {}\n",
			}})
			assert.Contains(t, module.Run(t, "test"), "1 passed")
		})
	}
}

func sensitiveAndUnknownCalls(deferred *regexp.Regexp) string {
	var sensitive, unknown, later []string
	for name, value := range everyInput {
		sensitive = append(sensitive, fmt.Sprintf("%s = sensitive(%s)", name, value))
		unknown = append(unknown, name+" = "+deferred.ReplaceAllStringFunc(value, func(part string) string {
			later = append(later, part)
			return fmt.Sprintf("terraform_data.later.output[%d]", len(later)-1)
		}))
	}
	return strings.NewReplacer("«", "", "»", "").Replace(
		fmt.Sprintf("resource \"terraform_data\" \"later\" {\ninput = [%s]\n}\n", strings.Join(later, ",")) +
			call("sensitive", "../terraform/cloudrun", sensitive...) + call("unknown", "../terraform/cloudrun", unknown...))
}

// providers lets a deployment's test mock them.
const providers = `
terraform {
  required_providers {
    google = { source = "hashicorp/google" }
    time   = { source = "hashicorp/time" }
  }
}
`

func call(name, source string, arguments ...string) string {
	return fmt.Sprintf("module %q {\nsource = %q\n%s\n}\n", name, source, strings.Join(arguments, "\n"))
}

func declaredInputs(t *testing.T) (names []string) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(t), "terraform", "cloudrun", "*.tf"))
	require.NoError(t, err)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`(?m)^variable "(\w+)"`).FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}
