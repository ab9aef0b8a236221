package terraform

import (
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
)

var platforms = []string{"ecs", "cloudrun", "containerapps"}

// Every module has these. Of watcher, only the attributes that are listed are alike.
var (
	sharedInputs = []string{
		"fleet", "queues", "slots_per_instance", "interval_seconds", "min_instances", "max_instances", "target_utilization",
		"target_wait_seconds", "policy", "startup_seconds", "job_seconds", "hold_seconds", "per_queue", "detail", "dashboard",
		"watcher", "watcher.image", "watcher.source", "watcher.settings", "external_watcher",
		"tags", "name_prefix", "disabled_alerts",
	}
	sharedOutputs = []string{"environment", "watcher_environment", "watcher_identity", "alerts", "dashboard"}
)

func TestSharedInputsAreAlike(t *testing.T) {
	first := map[string]input{}
	for _, platform := range platforms {
		inputs := readInputs(t, platform)
		if labels, ok := inputs["labels"]; ok {
			inputs["tags"] = labels // by Google's word for them
		}
		assert.Subset(t, slices.Collect(maps.Keys(inputs)), sharedInputs, platform)

		// A name that only two modules have must also mean the same in both.
		for name, in := range inputs {
			if want, seen := first[name]; seen {
				assert.Equal(t, want, in, "%s of %s", name, platform)
			} else {
				first[name] = in
			}
		}
	}
}

func TestSharedOutputsAreInEveryModule(t *testing.T) {
	for _, platform := range platforms {
		assert.Subset(t, slices.Collect(maps.Keys(readBodies(t, platform, "output"))), sharedOutputs, platform)
	}
}

func TestTheAzureExampleRegistersWhatANewSubscriptionLacks(t *testing.T) {
	text, err := os.ReadFile("../examples/containerapps/versions.tf")
	require.NoError(t, err)
	assert.Regexp(t, `resource_providers_to_register = \[.*"Microsoft\.App"`, string(text))
}

func TestEveryInputIsDocumented(t *testing.T) {
	shared := wordsInCode(t, "modules")
	assert.Subset(t, shared, sharedOutputs)
	for _, platform := range platforms {
		own := wordsInCode(t, platform)
		for path := range readInputs(t, platform) {
			name := regexp.MustCompile(`\w+$`).FindString(path)
			if slices.Contains(sharedInputs, path) {
				assert.True(t, slices.Contains(shared, name), "describe %s in docs/modules.md", path)
			} else {
				assert.True(t, slices.Contains(own, name) || slices.Contains(shared, name), "describe %s in docs/%s.md", path, platform)
			}
		}
	}
}

// wordsInCode lists the words between backticks in a page's prose and tables. An example does not describe what it uses.
func wordsInCode(t *testing.T, page string) (words []string) {
	text, err := os.ReadFile("../docs/" + page + ".md")
	require.NoError(t, err)
	for _, match := range regexp.MustCompile("(?s)```.*?```|`([^`]+)`").FindAllStringSubmatch(string(text), -1) {
		words = append(words, regexp.MustCompile(`\w+`).FindAllString(match[1], -1)...)
	}
	return words
}

// An input is a variable, or an attribute of watcher, in words that can be compared.
type input struct {
	Type, Default string
	Nullable      bool
}

const required = "required"

func readInputs(t *testing.T, platform string) map[string]input {
	inputs := map[string]input{}
	for name, body := range readBodies(t, platform, "variable") {
		attributes := body.Attributes
		require.Contains(t, attributes, "type", name)
		kind, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(attributes["type"].Expr)
		require.Empty(t, diagnostics)

		in := input{Type: kind.GoString(), Default: required, Nullable: true}
		if fallback := attributes["default"]; fallback != nil {
			in.Default = constant(t, fallback).GoString()
		}
		if nullable := attributes["nullable"]; nullable != nil {
			in.Nullable = constant(t, nullable).True()
		}
		if name == "watcher" {
			in.Type = "an object of the platform's own"
			for attribute, attributeKind := range kind.AttributeTypes() {
				fallback := required
				if kind.AttributeOptional(attribute) {
					fallback = defaults.DefaultValues[attribute].GoString()
				}
				inputs[name+"."+attribute] = input{Type: attributeKind.GoString(), Default: fallback}
			}
		}
		inputs[name] = in
	}
	return inputs
}

func constant(t *testing.T, attribute *hclsyntax.Attribute) cty.Value {
	value, diagnostics := attribute.Expr.Value(nil)
	require.Empty(t, diagnostics)
	return value
}

// readBodies returns the bodies of a module's blocks of one type, by the blocks' names.
func readBodies(t *testing.T, platform, blockType string) map[string]*hclsyntax.Body {
	names, err := fs.Glob(Modules(), platform+"/*.tf")
	require.NoError(t, err)
	blocks := map[string]*hclsyntax.Body{}
	for _, name := range names {
		source, err := fs.ReadFile(Modules(), name)
		require.NoError(t, err)
		file, diagnostics := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
		require.Empty(t, diagnostics)
		for _, block := range file.Body.(*hclsyntax.Body).Blocks {
			if block.Type == blockType {
				blocks[block.Labels[0]] = block.Body
			}
		}
	}
	require.NotEmpty(t, blocks, platform)
	return blocks
}
