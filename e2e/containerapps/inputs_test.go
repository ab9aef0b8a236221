package containerapps

import (
	"encoding/json"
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

// everyInput has in angle brackets each value that may be unknown. The rest decide which resources exist.
var everyInput = map[string]string{
	"fleet": `<"orders">`, "queues": `<["mail"]>`, "slots_per_instance": `<4>`, "interval_seconds": `<15>`, "detail": `<true>`,
	"min_instances": `<0>`, "max_instances": `<9>`, "target_utilization": `<0.5>`, "policy": `null`,
	"target_wait_seconds": `300`, "startup_seconds": `<30>`, "job_seconds": `<5>`, "hold_seconds": `<600>`, "per_queue": `<{ mail = { slots = 2 } }>`,
	"resource_group_name": `<"shop">`, "location": `<"westeurope">`, "name_prefix": `<"shop-">`, "tags": `<{ team = "shop" }>`,
	"log_retention_days": `<60>`, "dashboard": `true`, "disabled_alerts": `["stalled"]`, "external_watcher": `<false>`, "size_token": `<"made-up">`,
	"action_group_ids": `<["` + providers + `Microsoft.Insights/actionGroups/on-call"]>`,
	"app_id":           `"` + providers + `Microsoft.App/containerApps/orders"`,
	"worker_identity":  `<{ client_id = "worker", principal_id = "` + guid + `" }>`,
	"scaler":           `{ principal_id = <"` + guid + `">, tenant_id = <"tenant">, client_id = <"scaler">, secret_name = "password" }`,
	"watcher": `{
    image = <"watcher">, source = "river", settings = <{ SCALESIGNAL_RIVER_SCHEMA = "jobs" }>, workload_profile_name = <"Consumption">
    environment_id = <"` + providers + `Microsoft.App/managedEnvironments/main">
    registry = { id = <"` + providers + `Microsoft.ContainerRegistry/registries/images">, login_server = <"images.invalid"> }
    secret = {
      versionless_id = <"https://vault.invalid/secrets/store">, resource_versionless_id = <"` + providers + `Microsoft.KeyVault/vaults/main/secrets/store">
    }
  }`,
}

const deployment = `
terraform {
  required_providers {
    azurerm = { source = "hashicorp/azurerm" }
    time    = { source = "hashicorp/time" }
  }
}

resource "terraform_data" "later" {}
`

// A form rewrites every input as a whole, by a format, and its parts in angle brackets, by a replacement.
type form struct{ whole, part string }

func TestSensitiveInputs(t *testing.T) {
	files := callInEveryWay(t, form{"sensitive(%s)", "$1"}, form{"%s", "sensitive($1)"})
	for _, program := range []string{tf.OpenTofu, tf.Terraform} {
		t.Run(program, func(t *testing.T) {
			assert.Contains(t, tf.Init(t, "deployment", tf.Config{Program: program, Files: files}).Run(t, "test"), "1 passed")
		})
	}
}

// OpenTofu's mocks cannot plan an unknown list of blocks. Terraform's test fails on a check that a real plan
// leaves for the apply, so that must be its only error.
func TestUnknownInputs(t *testing.T) {
	files := callInEveryWay(t, form{"%s", "[$1][length(terraform_data.later.id)]"})
	_, err := tf.Init(t, "deployment", tf.Config{Program: tf.Terraform, Files: files}).Exec(t, tf.Terraform, "test")
	require.Error(t, err)
	errs := regexp.MustCompile(`(?m)^Error: .*`).FindAllString(err.Error(), -1)
	assert.Equal(t, []string{"Error: Check block assertion known after apply"}, slices.Compact(errs), err.Error())
}

// callInEveryWay gives a deployment that calls the module in each form, under each policy and rule.
func callInEveryWay(t *testing.T, forms ...form) (files map[string]string) {
	require.ElementsMatch(t, variableNames(t), slices.Collect(maps.Keys(everyInput)))
	variants := map[string]map[string]string{
		"query":  {},
		"demand": {"target_wait_seconds": "null", "policy": `"demand"`, "per_queue": "{}"},
		"own_identity": {"scaler": "null", "watcher": `{
    image = "watcher", source = "river", environment_id = "` + providers + `Microsoft.App/managedEnvironments/main"
    identity = { id = <"` + providers + `Microsoft.ManagedIdentity/userAssignedIdentities/own">, client_id = <"own">, principal_id = <"own"> }
  }`},
	}

	var main strings.Builder
	main.WriteString(deployment)
	part := regexp.MustCompile(`<(.*?)>`)
	for variant, changes := range variants {
		inputs := maps.Clone(everyInput)
		maps.Copy(inputs, changes)
		for i, form := range forms {
			fmt.Fprintf(&main, "module \"%s_%d\" {\n  source = \"../terraform/containerapps\"\n", variant, i)
			for input, value := range inputs {
				fmt.Fprintf(&main, "  %s = "+form.whole+"\n", input, part.ReplaceAllString(value, form.part))
			}
			main.WriteString("}\n")
		}
	}
	return map[string]string{"main.tf": main.String(), "plan.tftest.hcl": mocks + "\nrun \"plan\" {\n  command = plan\n}\n"}
}

func variableNames(t *testing.T) (names []string) {
	files, err := filepath.Glob(filepath.Join(testenv.Root(t), "terraform", "containerapps", "*.tf"))
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, match := range regexp.MustCompile(`(?m)^variable "(\w+)"`).FindAllSubmatch(text, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names
}

// Terraform's mocks leave the id of a new app unknown to the plan, as the provider does. OpenTofu's make one up.
func TestFirstPlanOfTheExample(t *testing.T) {
	example := tf.Init(t, "examples/containerapps", tf.Config{Program: tf.Terraform})
	assert.Regexp(t, `"first_plan"... pass`, example.Run(t, "test"))
}

func checkTagsAndPrefix(t *testing.T, p plan, prefix string, tags map[string]string) {
	require.Contains(t, p.values.Resources, "azurerm_container_app.watcher[0]")
	for address := range p.values.Resources {
		var attributes map[string]json.RawMessage
		p.values.Resource(t, address, &attributes)
		var resource struct {
			Name        string
			DisplayName string `json:"display_name"`
			Tags        map[string]string
		}
		p.values.Resource(t, address, &resource)
		if _, takesTags := attributes["tags"]; !takesTags {
			continue // a part of another resource
		}
		assert.Equal(t, tags, resource.Tags, address)
		if strings.Contains(address, "workbook") { // its name must be a GUID
			resource.Name = resource.DisplayName
		}
		assert.Regexp(t, "^"+prefix, resource.Name, address)
	}
}
