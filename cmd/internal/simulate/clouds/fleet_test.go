package clouds_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scaling"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

func eachInterval(t *testing.T, kind clouds.Kind, seeds uint64, test func(*rig)) {
	for _, seconds := range []time.Duration{10, 15, 20, 30, 60} {
		for seed := range seeds {
			t.Run(fmt.Sprintf("%ds/seed %d", seconds, seed), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { test(newRig(t, kind, seconds*time.Second, seed)) })
			})
		}
	}
}

func TestReadingIsTheTruthOnceTheFleetIsSteady(t *testing.T) {
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		eachInterval(t, kind, 3, func(r *rig) {
			r.joinMarked()
			for range 4 {
				for range 5 {
					switch event := r.random.IntN(4); {
					case event < 2 || len(r.live) == 1:
						r.joinMarked()
					default:
						r.leave(r.any(), event == 2)
					}
					r.setBusy(r.any(), r.random.IntN(9))
					r.setQueued(r.random.Int64N(100), time.Second+r.upTo(8*time.Second))
					r.watch(r.upTo(40*time.Second), r.assertNobodyCountsTwice)
				}

				// CloudWatch's window is a wall-clock minute.
				steadySince := time.Now()
				if kind.Name == "cloudwatch" {
					r.sleepToEndOfFirstFullMinute()
				} else {
					time.Sleep(scaling.Window(r.interval))
				}
				r.watch(30*time.Second, r.assertWhatWorkersHoldIsTrue)

				// What is sent once a minute has a window a minute longer.
				time.Sleep(time.Until(steadySince.Add(scaling.Window(r.interval) + 90*time.Second)))
				assert.Equal(r, r.truth(), r.cloud.Reading(fleetName, time.Now()))
			}
			assert.Zero(r, r.cloud.Traffic().Invalid)
		})
	})
}

func TestFaultsDoubleNothingAndRefusalsLoseNothing(t *testing.T) {
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		for _, fault := range []sinktest.Fault{sinktest.Throttle, sinktest.Deny, sinktest.ServerError, sinktest.Delay, sinktest.LoseReply} {
			t.Run(string(fault), func(t *testing.T) {
				eachInterval(t, kind, 2, func(r *rig) {
					work := func() {
						r.setBusy(r.any(), r.random.IntN(9))
						r.setQueued(r.random.Int64N(100), time.Second+r.upTo(8*time.Second))
						r.assertNobodyCountsTwice()
						require.LessOrEqual(r, r.endedInCloud(), float64(r.ended), "a count was doubled")
					}
					for range 3 {
						r.joinMarked()
					}
					r.watch(time.Minute+r.upTo(time.Minute), work)
					r.cloud.SetFault(fault)
					r.watch(time.Minute+r.upTo(3*time.Minute), work)
					r.cloud.SetFault(sinktest.NoFault)

					r.sleepToEndOfFirstFullMinute()
					assert.Equal(r, r.truth(), r.cloud.Reading(fleetName, time.Now()))

					for len(r.live) > 0 {
						r.leave(r.live[0], false)
					}
					// Only CloudWatch takes deltas, and only a 5xx leaves one both unstored and in doubt.
					if kind.Name == "cloudwatch" && fault == sinktest.ServerError {
						assert.Less(r, r.endedInCloud(), float64(r.ended))
					} else {
						assert.Equal(r, float64(r.ended), r.endedInCloud())
					}
					assert.Zero(r, r.cloud.Traffic().Invalid)
				})
			})
		}
	})
}

func TestLeasedWorkNeverReadsIdle(t *testing.T) {
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		eachInterval(t, kind, 2, func(r *rig) {
			idle := func(reading scaling.Reading) bool {
				idle, known := reading.Idle()
				require.True(r, known)
				return idle
			}
			p := r.join(8)
			r.sleepToEndOfFirstFullMinute()
			time.Sleep(r.upTo(time.Minute))
			require.True(r, idle(r.cloud.Reading(fleetName, time.Now())))

			release, seenFrom := p.Worker().HoldLease(), time.Now().Add(r.interval+time.Second)
			if kind.Name == "cloudwatch" {
				seenFrom = time.Now().Truncate(time.Minute).Add(2 * time.Minute)
			}
			for range 6 {
				r.setBusy(p, 1)
				r.setBusy(p, 0)
				r.watch(45*time.Second, func() {
					assert.False(r, idle(r.truth()))
					assert.False(r, time.Now().After(seenFrom) && idle(r.cloud.Reading(fleetName, time.Now())))
				})
			}
			release()
			r.sleepToEndOfFirstFullMinute()
			assert.True(r, idle(r.cloud.Reading(fleetName, time.Now())))
		})
	})
}

func TestHealthyInstanceCostsCloudWatchOneRequestAMinute(t *testing.T) {
	eachInterval(t, clouds.All()[0], 2, func(r *rig) {
		p := r.join(8)
		r.sleepToEndOfFirstFullMinute()
		before := r.cloud.Traffic().Requests
		r.watch(time.Hour, func() {
			r.setBusy(p, r.random.IntN(9))
			r.setQueued(r.random.Int64N(5), 4*time.Second)
		})
		assert.Equal(r, 60, r.cloud.Traffic().Requests-before)
	})
}

func TestASinkServesOneSampler(t *testing.T) {
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		synctest.Test(t, func(t *testing.T) {
			p := newRig(t, kind, 10*time.Second, 0).join(8)
			synctest.Wait()
			err := p.sink.Push(t.Context(), core.Snapshot{Fleet: fleetName, Instance: "another", Time: time.Now()})
			assert.ErrorContains(t, err, "make a sink for each sampler")
		})
	})
}

func TestErrorsNameTheClassAndTheFix(t *testing.T) {
	permission := map[string]string{
		"cloudwatch": "cloudwatch:PutMetricData on namespace", "gcm": "roles/monitoring.metricWriter", "azure": "Monitoring Metrics Publisher",
	}
	eachCloud(t, func(t *testing.T, kind clouds.Kind) {
		flush := func(cloud clouds.Cloud) error {
			sink, err := cloud.NewSink()
			require.NoError(t, err)
			p := &process{sink: sink}
			defer p.Close()
			return p.Push(t.Context(), core.Snapshot{Fleet: fleetName, Instance: "a", Time: time.Now(), Points: []core.Point{
				{Name: core.MetricQueued, Kind: core.Gauge, Statistic: core.Maximum},
			}})
		}
		cloud := kind.Start(sinktest.Config{})
		for fault, want := range map[sinktest.Fault]string{
			sinktest.Deny: "refused; ", sinktest.Throttle: "throttled; ",
			sinktest.ServerError: "outcome unknown; ", sinktest.LoseReply: "outcome unknown; ",
		} {
			cloud.SetFault(fault)
			before := cloud.Traffic().Requests
			err := flush(cloud)
			require.ErrorContains(t, err, want)
			assert.Equal(t, 1, cloud.Traffic().Requests-before, "the SDK must not retry")
			if fault == sinktest.Deny {
				require.ErrorContains(t, err, permission[kind.Name])
			}
		}
		cloud.Close()
		assert.ErrorContains(t, flush(cloud), "not delivered; ")
	})
}
