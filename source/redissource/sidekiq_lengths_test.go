package redissource

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// Ten processes of five threads run jobs back to back, and each beats every 10 s at a phase of its own.
func TestSidekiqLengthsOfSeveralQueues(t *testing.T) {
	for _, means := range [][]float64{{0.05, 60}, {2, 600}, {5, 30}, {0.2, 20, 90}, {0.5, 8}, {15, 15}} {
		random := rand.New(rand.NewPCG(1, uint64(len(means))))
		var (
			lengths      sidekiqLengths
			starts, ends [50]float64
			processed    int64
		)
		for now := 10.0; now <= 1800; now += 10 {
			live := map[string]sidekiqProcess{}
			for thread := range ends {
				name, queue, beat := fmt.Sprint(thread/5), thread%len(means), now-float64(thread/5)*0.93
				for ; ends[thread] < beat; processed++ {
					starts[thread], ends[thread] = ends[thread], ends[thread]+means[queue]*(0.5+random.Float64())
				}
				job := sidekiqJob{fmt.Sprint(queue), fmt.Sprint(thread), fmt.Sprint(int(starts[thread]))}
				live[name] = sidekiqProcess{Beat: fmt.Sprint(beat), Jobs: append(live[name].Jobs, job)}
			}
			lengths.note(time.Unix(int64(now), 0), live, processed)
		}
		for queue, mean := range means {
			assert.InEpsilon(t, mean, lengths.of(fmt.Sprint(queue)).Seconds(), 0.2, "queue %d of %v", queue, means)
		}
	}
}
