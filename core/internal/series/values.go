// Package series counts events by label, in bounded memory.
package series

import (
	"slices"
	"strings"

	"github.com/scalesignal/scalesignal/internal/labeltext"
)

// Other stands for every value past a cap.
const Other = "__other__"

// Limits caps one metric.
type Limits struct {
	Values int // for each label, Other not included; at most 65,535, or 4,095 with five labels
	Series int
}

// Values is the set of values admitted for one label. A value once admitted stays.
// The zero value is empty. It is not safe for concurrent use.
type Values struct {
	ids   map[string]uint16
	texts []string
}

// otherID is the id of Other; admitted values count from 1.
const otherID = 0

// Fold returns value as valid text, or Other if it is new and limit values are already admitted.
func (v *Values) Fold(value string, limit int) string { return v.text(v.id(value, limit)) }

// Len is the number of admitted values.
func (v *Values) Len() int { return len(v.texts) }

func (v *Values) id(value string, limit int) uint16 {
	// Most labels have a few values, and comparing those is quicker than hashing.
	if i := slices.Index(v.texts[:min(len(v.texts), 4)], value); i >= 0 {
		return uint16(i + 1)
	}
	if id, ok := v.ids[value]; ok {
		return id
	}
	if text := labeltext.Fit(value); text != value {
		return v.id(text, limit)
	}
	if value == Other || len(v.texts) >= limit {
		return otherID
	}
	if v.ids == nil {
		v.ids = map[string]uint16{}
	}
	value = strings.Clone(value) // it may be a slice of a large payload
	v.texts = append(v.texts, value)
	v.ids[value] = uint16(len(v.texts))
	return uint16(len(v.texts))
}

func (v *Values) text(id uint16) string {
	if id == otherID {
		return Other
	}
	return v.texts[id-1]
}
