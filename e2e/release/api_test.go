package release

import (
	"go/scanner"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/scalesignal/scalesignal/internal/release"
	"github.com/scalesignal/scalesignal/internal/testenv"
)

func TestGoPackages(t *testing.T) {
	t.Parallel()
	released, today := loadPackages(t, testenv.Release(t)), loadPackages(t, testenv.Root(t))

	t.Run("API", func(t *testing.T) {
		var breaks []string
		for _, change := range apidiff.ModuleChanges(released.api(t), today.api(t)).Changes {
			if !change.Compatible {
				breaks = append(breaks, change.Message)
			}
		}
		assertOnlyIntended(t, breaks)
	})
	t.Run("environment variables", func(t *testing.T) { assertKept(t, released.variables(t), today.variables(t)) })
	t.Run("JSON keys", func(t *testing.T) { assertKept(t, released.jsonKeys(), today.jsonKeys()) })
}

// goPackages holds the packages of the library and the middleware, by import path.
type goPackages map[string]*packages.Package

func loadPackages(t *testing.T, root string) goPackages {
	all := goPackages{}
	for _, module := range []string{".", "middleware/asynq", "middleware/river"} {
		loaded, err := packages.Load(&packages.Config{
			Dir: filepath.Join(root, module), Context: t.Context(), BuildFlags: []string{"-buildvcs=false"},
			Mode: packages.NeedName | packages.NeedFiles | packages.NeedImports | packages.NeedTypes,
		}, "./...")
		require.NoError(t, err)
		for _, pkg := range loaded {
			require.Empty(t, pkg.Errors, pkg.PkgPath)
			all[pkg.PkgPath] = pkg
		}
	}
	return all
}

func under(folder, path string) bool { return slices.Contains(strings.Split(path, "/"), folder) }

// public returns the libraries and the command. Test doubles, whose packages' names end in "test", may change freely.
func (all goPackages) public() (public []*packages.Package) {
	for _, path := range slices.Sorted(maps.Keys(all)) {
		if !under("internal", path) && !under("examples", path) && !under("example", path) && !strings.HasSuffix(path, "test") {
			public = append(public, all[path])
		}
	}
	return public
}

func (all goPackages) api(t *testing.T) *apidiff.Module {
	module := &apidiff.Module{Path: release.Module}
	for _, pkg := range all.public() {
		if pkg.Name != "main" {
			module.Packages = append(module.Packages, pkg.Types)
		}
	}
	require.NotEmpty(t, module.Packages)
	return module
}

// jsonKeys covers the exported structs, such as the answer to GET /size.
func (all goPackages) jsonKeys() surface {
	s := surface{}
	for _, pkg := range all.public() {
		for _, name := range pkg.Types.Scope().Names() {
			fields, ok := pkg.Types.Scope().Lookup(name).Type().Underlying().(*types.Struct)
			for i := 0; ok && token.IsExported(name) && i < fields.NumFields(); i++ {
				if tag := reflect.StructTag(fields.Tag(i)).Get("json"); tag != "" {
					s[pkg.Name+"."+name+"."+fields.Field(i).Name()] = tag
				}
			}
		}
	}
	return s
}

// variables keeps the packages apart, so that the command's list of variables cannot stand in for a sink's.
func (all goPackages) variables(t *testing.T) surface {
	s := surface{}
	for _, pkg := range all.public() {
		for _, file := range all.filesBehind(pkg) {
			for _, variable := range variablesIn(t, file) {
				s[variable+" in "+pkg.PkgPath] = present
			}
		}
	}
	return s
}

// filesBehind returns the files of a package and of the internal packages that it is built from.
func (all goPackages) filesBehind(pkg *packages.Package) []string {
	files := slices.Clone(pkg.GoFiles)
	for path := range pkg.Imports {
		if imported, ok := all[path]; ok && under("internal", path) {
			files = append(files, all.filesBehind(imported)...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

var variableLiteral = regexp.MustCompile(`^.(SCALESIGNAL_\w+).$`)

// variablesIn finds the strings that are a variable's whole name. A comment or a message does not count.
func variablesIn(t *testing.T, file string) (variables []string) {
	source, err := os.ReadFile(file)
	require.NoError(t, err)
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
	for {
		_, kind, text := tokens.Scan()
		if kind == token.EOF {
			return variables
		}
		if match := variableLiteral.FindStringSubmatch(text); kind == token.STRING && match != nil {
			variables = append(variables, match[1])
		}
	}
}
