package workload

// Parts is a workload in consecutive parts, each with a warm-up of its own. A part is made only when it is run,
// so that a week of jobs need not fit in memory.
type Parts []func() Workload

// Whole is a workload in one part.
func Whole(w Workload) Parts { return Parts{func() Workload { return w }} }
