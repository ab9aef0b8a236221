package redissource

import (
	"context"
	_ "embed" // for the script
	"slices"
	"time"
)

// maxListPages lets a read go through some 20,000 delayed tasks.
const maxListPages = 80

//go:embed celery_page.lua
var celeryPageScript string

// A celerySample is some messages of one list. ETAs has those of the messages read that have one.
type celerySample struct {
	List         string
	Length, Read int64
	ETAs         luaList[string]
}

// complete reads the whole list if the sample has a delayed task, since one ready task among thousands must wake
// the fleet. Workers take delayed tasks off a list at once, so that is seldom needed while any runs.
func (s celerySample) complete(ctx context.Context, server *server, now time.Time) (celerySample, error) {
	if s.Read == s.Length || !slices.ContainsFunc(s.ETAs, func(eta string) bool { return parseETA(eta).After(now) }) {
		return s, nil
	}
	all := celerySample{Length: s.Length}
	for page := 0; page < maxListPages && all.Read < all.Length; page++ {
		pages, err := runJSON[celerySample](ctx, server, celeryETAScript+celeryPageScript, call{aboutQueue(s.List), []string{s.List}, []any{all.Read}})
		if err != nil || pages[0].Read == 0 {
			return s, err // a worker is emptying the list
		}
		all.Read, all.ETAs = all.Read+pages[0].Read, append(all.ETAs, pages[0].ETAs...)
	}
	all.Length = max(all.Length, all.Read)
	return all, nil
}

// addTo scales the sample's counts up to the whole list. If part was not read, it counts at least one ready task, which may be there.
func (s celerySample) addTo(tasks *celeryTasks, now time.Time) {
	var delayed int64
	scaled := func(count int64) int64 { return count * s.Length / s.Read }
	for _, text := range s.ETAs {
		if eta := parseETA(text); eta.After(now) {
			tasks.due.Add(eta.Sub(now), scaled(delayed+1)-scaled(delayed))
			delayed++
		}
	}
	tasks.listed += max(s.Length-scaled(delayed), min(s.Length-s.Read, 1))
}
