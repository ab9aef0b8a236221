package simulate

import (
	"context"
	"errors"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/internal/lookback"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// startCloud starts the platform's fake, and has it forget what no query can reach. Otherwise a week of
// a large fleet would take gigabytes.
func (s *simulation) startCloud() {
	config := sinktest.Config{Now: s.cloudTime, InMemory: true, Interval: s.config.interval(), IngestionDelay: seconds(s.config.IngestionSeconds)}
	switch s.config.Platform {
	case ECS:
		s.cloud = clouds.CloudWatch(config)
	case CloudRun:
		s.cloud = clouds.GCM(config)
	case ContainerApps:
		s.cloud = clouds.Azure(config)
	case Kubernetes:
		s.cloud = clouds.Cloud{NewSink: func() (core.Sink, error) { return askedSink{s}, nil }}
		return
	}
	s.clock.every(s.retention, 5*time.Minute, func() bool {
		s.cloud.Forget(s.clock.wall().Add(-s.retention))
		return true
	})
}

// An askedSink sends nothing, since the platform asks for the size. Like the command's, it fails while nobody does.
type askedSink struct{ simulation *simulation }

func (a askedSink) Push(context.Context, core.Snapshot) error {
	if a.simulation.cloudDown {
		return errors.New("nobody asks for the size")
	}
	return nil
}

// lookBack is the age of the oldest sample that a policy reads, with two periods to spare. That is a
// quiet worker's last word, or the first datapoint of the longest alarm.
func (c Config) lookBack() time.Duration {
	return max(lookback.LastHeard, time.Duration(lowDatapoints+c.AlarmLookback)*time.Minute) + 2*time.Minute
}
