package fake

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestForgettingDropsOldSamplesAndDepartedSeries(t *testing.T) {
	var store Store
	departed, alive := Identity{Fleet: "f", Name: "n", Instance: "departed"}, Identity{Fleet: "f", Name: "n", Instance: "alive"}
	store.Series(departed).Add(Sample{Time: 1})
	store.Series(alive).Add(Sample{Time: 2})
	store.Series(alive).Add(Sample{Time: 3})

	store.forget(time.Unix(0, 2))
	want := []*Series{{Identity: alive, Samples: []Sample{{Time: 3}}}}
	assert.Equal(t, want, store.Named("f", "n"))
	assert.Equal(t, want, store.all)
	assert.Len(t, store.byID, 1)
}
