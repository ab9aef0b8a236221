package policy

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// A module evaluates the locals of a Terraform module, each when it is first needed.
type module struct {
	definitions       map[string]hcl.Expression
	variables, locals map[string]cty.Value
}

// Evaluate fills each field of T from the local that its JSON tag names, in the module in a folder of modules.
// An input that is not given has its default.
func Evaluate[T any](modules fs.FS, folder string, inputs map[string]any) (policy T, err error) {
	m, err := load(modules, folder, inputs)
	if err != nil {
		return policy, fmt.Errorf("reading terraform/%s: %w", folder, err)
	}
	wanted := map[string]cty.Value{}
	for field := range reflect.TypeFor[T]().Fields() {
		name := field.Tag.Get("json")
		if wanted[name], err = m.local(name); err != nil {
			return policy, fmt.Errorf("evaluating local.%s of terraform/%s: %w", name, folder, err)
		}
	}
	return policy, recode(ctyjson.SimpleJSONValue{Value: cty.ObjectVal(wanted)}, &policy)
}

func load(modules fs.FS, folder string, inputs map[string]any) (*module, error) {
	m := &module{map[string]hcl.Expression{}, map[string]cty.Value{}, map[string]cty.Value{}}
	names, _ := fs.Glob(modules, folder+"/*.tf") // the pattern is well formed
	for _, name := range names {
		source, err := fs.ReadFile(modules, name)
		if err != nil {
			return nil, err
		}
		file, diagnostics := hclsyntax.ParseConfig(source, name, hcl.InitialPos)
		if diagnostics.HasErrors() {
			return nil, diagnostics
		}
		for _, block := range file.Body.(*hclsyntax.Body).Blocks {
			switch block.Type {
			case "locals":
				for name, attribute := range block.Body.Attributes {
					m.definitions[name] = attribute.Expr
				}
			case "variable":
				name := block.Labels[0]
				if m.variables[name], err = variable(block.Body.Attributes, inputs[name]); err != nil {
					return nil, fmt.Errorf("var.%s: %w", name, err)
				}
			}
		}
	}
	return m, nil
}

// variable is unknown if it has neither a value nor a default, which fails only a local that uses it.
func variable(declaration hclsyntax.Attributes, given any) (cty.Value, error) {
	value := ctyjson.SimpleJSONValue{Value: cty.DynamicVal}
	kind, defaults, diagnostics := typeexpr.TypeConstraintWithDefaults(declaration["type"].Expr)
	if given != nil {
		if err := recode(given, &value); err != nil {
			return cty.NilVal, err
		}
	} else if fallback := declaration["default"]; fallback != nil && !diagnostics.HasErrors() {
		value.Value, diagnostics = fallback.Expr.Value(nil)
	}
	if diagnostics.HasErrors() {
		return cty.NilVal, diagnostics
	}
	if defaults != nil {
		value.Value = defaults.Apply(value.Value)
	}
	return convert.Convert(value.Value, kind)
}

func (m *module) local(name string) (cty.Value, error) {
	if value, done := m.locals[name]; done {
		return value, nil
	}
	definition := m.definitions[name]
	if definition == nil {
		return cty.NilVal, fmt.Errorf("there is no local.%s", name)
	}
	for _, reference := range definition.Variables() {
		if reference.RootName() == "local" {
			if _, err := m.local(reference[1].(hcl.TraverseAttr).Name); err != nil {
				return cty.NilVal, err
			}
		}
	}
	value, diagnostics := definition.Value(&hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(m.variables), "local": cty.ObjectVal(m.locals)},
		Functions: functions(),
	})
	if diagnostics.HasErrors() {
		return cty.NilVal, diagnostics
	}
	m.locals[name] = value
	return value, nil
}

// functions are those of Terraform's that the policies use. Terraform takes them from the same library.
func functions() map[string]function.Function {
	return map[string]function.Function{
		"ceil": stdlib.CeilFunc, "coalesce": stdlib.CoalesceFunc, "concat": stdlib.ConcatFunc, "contains": stdlib.ContainsFunc, "floor": stdlib.FloorFunc,
		"format": stdlib.FormatFunc, "join": stdlib.JoinFunc, "jsonencode": stdlib.JSONEncodeFunc, "length": stdlib.LengthFunc,
		"max": stdlib.MaxFunc, "merge": stdlib.MergeFunc, "min": stdlib.MinFunc, "pow": stdlib.PowFunc, "range": stdlib.RangeFunc,
		"replace": stdlib.ReplaceFunc, "tonumber": stdlib.MakeToFunc(cty.Number), "tostring": stdlib.MakeToFunc(cty.String),
		"trimspace": stdlib.TrimSpaceFunc, "try": tryfunc.TryFunc,
	}
}

func recode(from, into any) error {
	encoded, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, into)
}
