package simulate

// A tally is the jobs of a queue that a worker has started and ended since its last heartbeat.
type tally struct{ started, ended int }

// startHeartbeats has the store learn of a worker's jobs only on a period, if that is how it learns of them.
func (s *simulation) startHeartbeats(in *instance) {
	period := seconds(s.store.HeartbeatSeconds)
	if period == 0 {
		return
	}
	in.sinceBeat = map[*queue]tally{}
	s.clock.every(s.clock.now()+period, period, func() bool {
		clear(in.sinceBeat)
		return in.phase != exited
	})
}

func (in *instance) tally(q *queue, more tally) {
	if in.sinceBeat != nil {
		in.sinceBeat[q] = in.sinceBeat[q].plus(more)
	}
}

func (t tally) plus(more tally) tally { return tally{t.started + more.started, t.ended + more.ended} }

// unreported is what the store has yet to hear of a queue.
func (s *simulation) unreported(q *queue) (sum tally) {
	for _, in := range s.instances {
		sum = sum.plus(in.sinceBeat[q])
	}
	return sum
}
