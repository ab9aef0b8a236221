package release

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A surface is what users can rely on: it maps names, such as a flag's, to what must stay true of them.
type surface map[string]string

// present is for a name that only has to exist.
const present = "present"

// surfaceBreaks lists what today's surface no longer offers. It may offer more.
func surfaceBreaks(released, today surface) (breaks []string) {
	for _, name := range slices.Sorted(maps.Keys(released)) {
		was := released[name]
		if is, ok := today[name]; !ok {
			breaks = append(breaks, name+" is gone")
		} else if is != was && was != present {
			breaks = append(breaks, fmt.Sprintf("%s was %s, and is %s", name, was, is))
		}
	}
	return breaks
}

func assertKept(t *testing.T, released, today surface) {
	t.Helper()
	require.NotEmpty(t, released, "nothing was read from the release")
	assertOnlyIntended(t, surfaceBreaks(released, today))
}

// jsonSurface maps the path of every value in a document to its type. The paths begin with name.
func jsonSurface(t *testing.T, name string, document []byte) surface {
	var value any
	require.NoError(t, json.Unmarshal(document, &value))
	s := surface{}
	s.addJSON(name, value)
	return s
}

func (s surface) addJSON(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		s[path] = "an object"
		for key, member := range value {
			s.addJSON(path+"."+key, member)
		}
	case []any:
		s[path] = "an array"
		for _, element := range value {
			s.addJSON(path+"[]", element)
		}
	case string:
		s[path] = "a string"
	case float64:
		s[path] = "a number"
	case bool:
		s[path] = "a boolean"
	case nil:
		if s[path] == "" {
			s[path] = present
		}
	}
}

func TestBreaksOfJSON(t *testing.T) {
	released := jsonSurface(t, "$", []byte(`{"a": [{"b": 1}], "c": null}`))
	for today, want := range map[string][]string{
		`{"a": [{"b": 2, "new": 1}], "c": "set"}`: nil,
		`{"a": [{"B": 1}], "c": null}`:            {"$.a[].b is gone"},
		`{"a": [{"b": "1"}], "c": null}`:          {"$.a[].b was a number, and is a string"},
		`{"a": [{"b": 1}]}`:                       {"$.c is gone"},
	} {
		assert.Equal(t, want, surfaceBreaks(released, jsonSurface(t, "$", []byte(today))), today)
	}
}
