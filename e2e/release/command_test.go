package release

import (
	"bytes"
	"cmp"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func TestCommand(t *testing.T) {
	t.Parallel()
	released, today := buildCommand(t, testenv.Release(t)), buildCommand(t, testenv.Root(t))

	t.Run("subcommands and flags", func(t *testing.T) { assertKept(t, released.usage(t), today.usage(t)) })

	// A backlog makes the fleet scale out, so that no result is null.
	jobs := "arrival,duration\n" + strings.Repeat("2026-12-01 09:00:00,120\n", 100)
	t.Run("JSON keys", func(t *testing.T) {
		was, is := surface{}, surface{}
		for name, line := range map[string]string{
			"cost":          "cost --json",
			"ecs":           "simulate --json --csv - --platform ecs --target-wait-seconds 140 --peer keda,aws",
			"cloudrun":      "simulate --json --csv - --platform cloudrun --target-wait-seconds 140 --instance-hour-price 1",
			"containerapps": "simulate --json --csv - --platform containerapps --baseline",
			"tune":          "tune --json --csv - --platform ecs --p95-wait-seconds 300",
		} {
			maps.Copy(was, jsonSurface(t, name, released.run(t, jobs, strings.Fields(line)...)))
			maps.Copy(is, jsonSurface(t, name, today.run(t, jobs, strings.Fields(line)...)))
		}
		assertKept(t, was, is)
	})
}

// A command is the path of a build of scalesignal.
type command string

func buildCommand(t *testing.T, dir string) command {
	program := filepath.Join(t.TempDir(), "scalesignal")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s", "-o", program, "./cmd/scalesignal")
	build.Dir = dir
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	return command(program)
}

func (c command) run(t *testing.T, input string, args ...string) []byte {
	var diagnostics bytes.Buffer
	cmd := exec.Command(string(c), args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{}, strings.NewReader(input), &diagnostics
	output, err := cmd.Output()
	require.NoError(t, err, "%s: %s", args, &diagnostics)
	return output
}

// usage reads the help of a subcommand, and of all those below it.
func (c command) usage(t *testing.T, subcommand ...string) surface {
	name := strings.Join(append([]string{"scalesignal"}, subcommand...), " ")
	help := string(c.run(t, "", append(slices.Clone(subcommand), "--help")...))
	s := flagsIn(name, help)
	require.Contains(t, s, name+" --help", "the help was not understood:\n%s", help)

	_, list, _ := strings.Cut(help, "\nAvailable Commands:\n")
	list, _, _ = strings.Cut(list, "\n\n")
	for line := range strings.Lines(list) {
		maps.Copy(s, c.usage(t, append(slices.Clone(subcommand), strings.Fields(line)[0])...))
	}
	return s
}

var (
	flagLine = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)(?: (\S+))?  .*?(?: \(default ("[^"]*"|[^\s()]*)\))?$`)
	// Any other word is a usage text's name for a string, as in "--csv file".
	flagType = regexp.MustCompile(`^(|u?int\d*|float\d*|duration|strings|u?ints|bools|\w+(Slice|Array|To[A-Z]\w+))$`)
)

func flagsIn(command, help string) surface {
	s := surface{}
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, long, kind, initial := match[1], match[2], match[3], match[4]
		if !flagType.MatchString(kind) {
			kind = "string"
		}
		s[command+" "+long] = cmp.Or(kind, "bool") + " with default " + cmp.Or(initial, "zero")
		if short != "" {
			s[command+" "+short] = "short for " + long
		}
	}
	return s
}

func TestBreaksOfFlags(t *testing.T) {
	const help = `Flags:
  -s, --seed uint   the seed (default 1)
      --csv file    the jobs
      --json        print JSON
`
	for _, c := range []struct{ old, new, want string }{
		{"the jobs", "some jobs\n      --new int   a new flag", ""},
		{"--csv file", "--csv path", ""},
		{"--csv file", "--tsv file", "x --csv is gone"},
		{"-s, ", "    ", "x -s is gone"},
		{"--csv file", "--csv strings", "x --csv was string with default zero, and is strings with default zero"},
		{"(default 1)", "(default 2)", "x --seed was uint with default 1, and is uint with default 2"},
		{"print JSON", "print JSON (default true)", "x --json was bool with default zero, and is bool with default true"},
	} {
		today := flagsIn("x", strings.Replace(help, c.old, c.new, 1))
		assert.Equal(t, c.want, strings.Join(surfaceBreaks(flagsIn("x", help), today), "; "), c.new)
	}
}
