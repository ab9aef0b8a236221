package release

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func TestModuleInputs(t *testing.T) {
	release := testenv.Release(t)
	var breaks []string
	for _, name := range moduleNames(t, release) {
		released := readInputs(t, readModule(t, release, name))
		require.NotEmpty(t, released)
		for _, broken := range inputBreaks(released, readInputs(t, readModule(t, testenv.Root(t), name))) {
			breaks = append(breaks, name+": "+broken)
		}
	}
	assertOnlyIntended(t, breaks)
}

// inputs holds a module's variables, and the attributes and elements within them, by paths such as "watcher.image".
type inputs map[string]input

type input struct {
	parent   string // empty for a variable
	kind     string
	required bool
	fallback string // the value when it is left out
	onNull   string // what null does; empty where it is refused
}

func inputBreaks(released, today inputs) (breaks []string) {
	for _, path := range slices.Sorted(maps.Keys(released)) {
		was := released[path]
		switch is, ok := today[path]; {
		case !ok:
			breaks = append(breaks, path+" is gone")
		case is.kind != was.kind:
			breaks = append(breaks, fmt.Sprintf("%s took %s, and takes %s", path, was.kind, is.kind))
		case !was.required && is.required:
			breaks = append(breaks, path+" has become required")
		case !was.required && is.fallback != was.fallback:
			breaks = append(breaks, fmt.Sprintf("the default of %s was %s, and is %s", path, was.fallback, is.fallback))
		case was.onNull != "" && is.onNull != was.onNull:
			breaks = append(breaks, fmt.Sprintf("null for %s no longer %s", path, was.onNull))
		}
	}
	for _, path := range slices.Sorted(maps.Keys(today)) {
		is := today[path]
		_, known := released[path]
		_, parentKnown := released[is.parent]
		if is.required && !known && (is.parent == "" || parentKnown) {
			breaks = append(breaks, path+" is new and required")
		}
	}
	return breaks
}

func readInputs(t *testing.T, module configuration) inputs {
	all := inputs{}
	for _, variable := range module["variable"] {
		name, attributes := variable.Labels[0], variable.Body.Attributes
		require.Contains(t, attributes, "type", name)
		ty, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(attributes["type"].Expr)
		require.Empty(t, diagnostics)
		constant := func(attribute string) cty.Value {
			value, diagnostics := attributes[attribute].Expr.Value(nil)
			require.Empty(t, diagnostics)
			return value
		}

		in := input{required: attributes["default"] == nil}
		if !in.required {
			in.fallback = defaultText(t, constant("default"), ty)
		}
		if attributes["nullable"] == nil || constant("nullable").True() {
			in.onNull = "stays null"
		} else if !in.required {
			in.onNull = "gives the default"
		}
		all.add(t, name, in, ty, defaults)
	}
	return all
}

func (all inputs) add(t *testing.T, path string, in input, ty cty.Type, defaults *typeexpr.Defaults) {
	if defaults == nil {
		defaults = &typeexpr.Defaults{}
	}
	switch {
	case ty.IsObjectType():
		in.kind = "object"
		for name, attributeType := range ty.AttributeTypes() {
			attribute := input{parent: path, required: !ty.AttributeOptional(name), fallback: "null"}
			if value, ok := defaults.DefaultValues[name]; ok {
				attribute.fallback = defaultText(t, value, attributeType)
			}
			all.add(t, path+"."+name, attribute, attributeType, defaults.Children[name])
		}
	case ty.IsCollectionType():
		in.kind, _, _ = strings.Cut(typeexpr.TypeString(ty), "(")
		all.add(t, path+"[*]", input{parent: path}, ty.ElementType(), defaults.Children[""])
	default:
		in.kind = typeexpr.TypeString(ty)
	}
	all[path] = in
}

// defaultText leaves out an object's unset attributes, so that a new optional one does not change its text.
func defaultText(t *testing.T, value cty.Value, ty cty.Type) string {
	value, err := convert.Convert(value, ty)
	require.NoError(t, err)
	value, err = cty.Transform(value, func(_ cty.Path, value cty.Value) (cty.Value, error) {
		if value.IsNull() || !value.Type().IsObjectType() {
			return value, nil
		}
		attributes := value.AsValueMap()
		maps.DeleteFunc(attributes, func(_ string, attribute cty.Value) bool { return attribute.IsNull() })
		return cty.ObjectVal(attributes), nil
	})
	require.NoError(t, err)
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	require.NoError(t, err)
	return string(text)
}

func TestBreaksOfInputs(t *testing.T) {
	const module = `
variable "fleet" { type = string }
variable "scaler" {
  type     = object({ id = string })
  nullable = false
}
variable "queues" {
  type     = list(string)
  default  = []
  nullable = false # queues
}
variable "watcher" {
  type    = object({ image = string, port = optional(number, 80) })
  default = { image = "a" }
}`
	for _, c := range []struct{ old, new, want string }{
		{"image = string", "image = optional(string)", ""},
		{"image = string", `image = string, cpu = optional(number, 1), net = optional(object({ id = string }))`, ""},
		{"})\n  nullable = false", "})\n  default = null", ""},
		{`"fleet"`, `"name"`, "fleet is gone; name is new and required"},
		{"list(string)", "set(string)", "queues took list, and takes set"},
		{"list(string)", "list(number)", "queues[*] took string, and takes number"},
		{"default  = []", "", "queues has become required"},
		{"default  = []", `default = ["a"]`, `the default of queues was [], and is ["a"]`},
		{"nullable = false # queues", "", "null for queues no longer gives the default"},
		{"{ type = string }", "{\ntype = string\nnullable = false\n}", "null for fleet no longer stays null"},
		{"id = string", "id = string, tenant = string", "scaler.tenant is new and required"},
		{", port = optional(number, 80)", "", "watcher.port is gone"},
		{"number, 80", "number, 81", "the default of watcher.port was 80, and is 81"},
	} {
		require.Contains(t, module, c.old)
		today := readInputs(t, parseHCL(t, strings.Replace(module, c.old, c.new, 1)))
		assert.Equal(t, c.want, strings.Join(inputBreaks(readInputs(t, parseHCL(t, module)), today), "; "), c.new)
	}
}
