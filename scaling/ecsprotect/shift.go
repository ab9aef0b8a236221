package ecsprotect

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"time"
)

const (
	// By default a shift lasts at least this many of its longest job, since draining idles slots for about one.
	jobsPerShift = 6
	defaultShift = 20 * time.Minute
)

// A shift is a spell of protection with no gap in which ECS could have stopped the task. ECS may renew an old
// task's protection throughout a deployment, so one that cannot read its service has to offer itself from time to time.
type shift struct {
	length  time.Duration // before jitter
	stretch bool          // long jobs lengthen it
	share   float64       // of the length, so that tasks which began together do not rest together

	began      time.Time // zero between shifts
	longestJob time.Duration
	endedAt    time.Time // zero until it is time to drain and rest
}

func newShift(maxShift time.Duration, instance string) shift {
	hash := sha256.Sum256([]byte(instance))
	s := shift{length: maxShift, share: 1 - float64(binary.BigEndian.Uint32(hash[:]))/math.MaxUint32/2}
	if maxShift == 0 {
		s.length, s.stretch = defaultShift, true
	}
	return s
}

func (s *shift) over() bool { return !s.endedAt.IsZero() }

func (s *shift) reset() { s.began, s.longestJob, s.endedAt = time.Time{}, 0, time.Time{} }

// advance is for a task that is, or just was, protected.
func (s *shift) advance(now time.Time) {
	if s.began.IsZero() {
		s.began = now
	}
	length := s.length
	if s.stretch {
		length = max(length, jobsPerShift*s.longestJob)
	}
	if now.Sub(s.began).Seconds() >= s.share*length.Seconds() {
		s.end(now)
	}
}

func (s *shift) end(now time.Time) {
	if !s.over() {
		s.endedAt = now
	}
}
