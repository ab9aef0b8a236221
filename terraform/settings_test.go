package terraform

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/scalesignal/scalesignal/internal/settings"
)

func TestEachSettingIsAnInputWithTheTablesDefaultAndBounds(t *testing.T) {
	for _, platform := range platforms {
		variables := readBodies(t, platform, "variable")
		for _, setting := range settings.All() {
			if setting.Derived {
				continue
			}
			t.Run(platform+"/"+setting.Name, func(t *testing.T) {
				variable := variables[setting.Name]
				require.NotNil(t, variable, "the module lacks this input")
				if setting.Kind < settings.Seconds {
					return
				}
				fallback := 0.0
				if value := constant(t, variable.Attributes["default"]); !value.IsNull() {
					fallback, _ = value.AsBigFloat().Float64()
				}
				assert.Equal(t, setting.Default+setting.ModuleDefault, fallback, "the default")
				for _, value := range append([]float64{
					-1, 0, 0.0005, 0.5, 1, 1.5, 2, 70, setting.Min, setting.Min - 0.0001, setting.Max, setting.Max + 1,
				}, setting.Choices...) {
					assert.Equal(t, setting.Check(value) == "", accepts(t, variable, setting.Name, value), "whether %g is allowed", value)
				}
			})
		}
	}
}

// accepts runs a variable's validations, beside other inputs that forbid nothing.
func accepts(t *testing.T, variable *hclsyntax.Body, name string, value float64) bool {
	inputs := map[string]cty.Value{"min_instances": cty.Zero, "watcher": cty.EmptyObjectVal, "external_watcher": cty.True}
	inputs[name] = cty.NumberFloatVal(value)
	scope := &hcl.EvalContext{
		Variables: map[string]cty.Value{"var": cty.ObjectVal(inputs)},
		Functions: map[string]function.Function{"contains": stdlib.ContainsFunc, "floor": stdlib.FloorFunc, "max": stdlib.MaxFunc},
	}
	return !slices.ContainsFunc(variable.Blocks, func(validation *hclsyntax.Block) bool {
		holds, diagnostics := validation.Body.Attributes["condition"].Expr.Value(scope)
		require.Empty(t, diagnostics)
		return holds.False()
	})
}

func TestEachSettingReachesTheSamplersByItsVariable(t *testing.T) {
	for _, platform := range platforms {
		names, err := fs.Glob(Modules(), platform+"/*.tf")
		require.NoError(t, err)
		var text []byte
		for _, name := range names {
			source, err := fs.ReadFile(Modules(), name)
			require.NoError(t, err)
			text = append(text, source...)
		}
		inputs := slices.Collect(maps.Keys(readBodies(t, platform, "variable")))
		for _, setting := range settings.All() {
			if slices.Contains(inputs, setting.Name) {
				assert.Regexp(t, fmt.Sprintf(`\b%s += .*\b(var|local)\.%s\b`, setting.Variable, setting.Name), string(text), platform)
			}
		}
	}
}
