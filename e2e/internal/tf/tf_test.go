package tf_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
)

func TestEveryWayOfRunningGivesResourcesAndOutputs(t *testing.T) {
	module := tf.Init(t, "scratch", tf.Config{Files: map[string]string{
		"main.tf": `
variable "word" { type = string }
module "child" {
  source = "./child"
  word   = var.word
}
output "loud" { value = upper(var.word) }`,
		"child/main.tf": `
variable "word" { type = string }
resource "terraform_data" "this" { input = var.word }`,
	}})
	const word = `a "${quoted}" word`
	vars := tf.Vars{"word": word}
	for way, values := range map[string]tf.Values{
		"plan": module.Plan(t, vars), "mock": module.MockApply(t, "", vars), "apply": module.Apply(t, vars),
	} {
		var resource struct{ Input string }
		var loud string
		values.Resource(t, "module.child.terraform_data.this", &resource)
		values.Output(t, "loud", &loud)
		assert.Equal(t, word, resource.Input, way)
		assert.Equal(t, `A "${QUOTED}" WORD`, loud, way)
	}
}

func TestAPlanNamesWhatItDestroysOrReplaces(t *testing.T) {
	module := tf.Init(t, "scratch", tf.Config{Files: map[string]string{"main.tf": `
variable "n" { type = number }
resource "terraform_data" "updated" { input = var.n }
resource "terraform_data" "replaced" { triggers_replace = var.n }
resource "terraform_data" "counted" { count = var.n }`}})
	module.Apply(t, tf.Vars{"n": 2})
	assert.ElementsMatch(t, []string{"terraform_data.replaced", "terraform_data.counted[1]"}, module.Plan(t, tf.Vars{"n": 1}).Destroyed)
}
