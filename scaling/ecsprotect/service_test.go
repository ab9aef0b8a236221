package ecsprotect_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/internal/surplus"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsapi"
	"github.com/scalesignal/scalesignal/scaling/ecsprotect/ecsprotecttest"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// A service is a fake ECS, whose tasks have two slots and an endless queue of jobs of one to three minutes.
type service struct {
	*ecsprotecttest.Service
	t       *testing.T
	clock   *coretest.Clock
	random  *rand.Rand
	members []*member

	drains, interrupted int
}

type member struct {
	name      string
	protector *ecsprotect.Protector
	worker    *core.Worker
	slots     [2]struct {
		endsAt time.Time
		end    func()
	}
}

func newService(t *testing.T, reading ecsprotecttest.Undocumented, readsService bool) *service {
	s := &service{t: t, clock: coretest.NewClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), random: rand.New(rand.NewPCG(1, 1))}
	start := func(name string) {
		sampler, err := core.New(core.Config{Fleet: "orders", Instance: name, Slots: 2, Now: s.clock.Now, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		config := ecsprotect.Config{AgentURI: s.Agent.URI(name), HTTPClient: s.Agent.Client(), OnDrain: func(draining bool) {
			if draining {
				s.drains++
			}
		}}
		if readsService {
			config.Service = ecsapi.New(ecsapi.Config{MetadataURI: s.Agent.MetadataURI(name), HTTPClient: s.Agent.Client(), AWS: &aws.Config{
				BaseEndpoint: new(s.API.URL()), HTTPClient: s.API.Client(), Credentials: credentials.NewStaticCredentialsProvider("fake", "fake", ""),
			}})
		}
		protector, err := ecsprotect.New(sampler, config)
		require.NoError(t, err)
		s.members = append(s.members, &member{name: name, protector: protector, worker: sampler.Worker()})
	}
	stop := func(name string) {
		i := slices.IndexFunc(s.members, func(m *member) bool { return m.name == name })
		s.interrupted += s.members[i].worker.Stats().Busy
		s.members = slices.Delete(s.members, i, i+1)
		s.Exited(name)
	}
	s.Service = ecsprotecttest.NewService(ecsprotecttest.ServiceConfig{
		Undocumented: reading, Now: s.clock.Now, InMemory: true, Startup: 40 * time.Second, Start: start, Stop: stop,
	})
	t.Cleanup(s.Close)
	s.Scale(4)
	s.settle()
	return s
}

func (s *service) pass(d time.Duration) {
	const tick = 2 * time.Second
	for range d / tick {
		s.clock.Advance(tick)
		s.Step()
		for _, m := range s.members {
			m.protector.Step()
			for i := range m.slots {
				slot := &m.slots[i]
				if slot.end != nil && !s.clock.Now().Before(slot.endsAt) {
					slot.end()
					slot.end = nil
				}
				if slot.end != nil {
					continue
				}
				if leave, ok := m.protector.TryEnter(s.t.Context()); ok {
					run := m.worker.Begin(core.Job{Kind: "job"})
					slot.endsAt = s.clock.Now().Add(time.Minute + time.Duration(s.random.Int64N(int64(2*time.Minute))))
					slot.end = func() { run.End(core.OutcomeCompleted); leave() }
				}
			}
		}
	}
}

func (s *service) settle() (took time.Duration) {
	for ; !s.Steady(); took += 10 * time.Second {
		require.Less(s.t, took, 3*time.Hour, "the service is stuck")
		s.pass(10 * time.Second)
	}
	s.pass(40 * time.Second)
	return took
}

// readings has every setting of the switches on refusals, with the others all off or all on.
func readings() []ecsprotecttest.Undocumented {
	return slices.DeleteFunc(ecsprotecttest.Readings(), func(r ecsprotecttest.Undocumented) bool {
		return r.ShufflesLists != r.ExitsTripBreaker || r.ShufflesLists != (r.Staleness > 0) || r.ShufflesLists != (r.StopDelay > 0)
	})
}

func TestTasksThatReadTheirServiceDrainJustTheSurplusUnderEveryReading(t *testing.T) {
	for _, reading := range readings() {
		t.Run(fmt.Sprint(reading), func(t *testing.T) {
			s := newService(t, reading, true)
			s.Scale(2)
			assert.Less(t, s.settle(), 6*time.Minute)
			assert.Equal(t, 2, s.drains)
			s.Deploy()
			assert.Less(t, s.settle(), 8*time.Minute)
			assert.Equal(t, []int{4, 0}, []int{s.drains, s.interrupted})
		})
	}
}

func TestTasksThatReadTheirServiceNeverRestButStayProtected(t *testing.T) {
	s := newService(t, ecsprotecttest.Undocumented{}, true)
	s.pass(150 * time.Minute)
	assert.Zero(t, s.drains)
	s.Scale(1)
	s.settle()
	assert.Zero(t, s.interrupted)
}

func TestTasksThatCannotReadTheirServiceGoByRefusalsAndShifts(t *testing.T) {
	for _, reading := range readings() {
		if reading.StopDelay > 0 { // longer than their rest
			continue
		}
		t.Run(fmt.Sprint(reading), func(t *testing.T) {
			s := newService(t, reading, reading.BlocksPerService)
			s.API.SetFault(sinktest.Deny)
			s.Scale(2)
			s.settle()
			s.Deploy()
			s.settle()
			if !reading.RefusalUnprotects { // they cannot know when it is safe to renew
				assert.Zero(t, s.interrupted)
			}
		})
	}
}

// hanging is a service whose API never answers.
type hanging struct{ ecsprotect.ServiceReader }

func (hanging) Describe(ctx context.Context) (surplus.Service, error) {
	<-ctx.Done()
	return surplus.Service{}, ctx.Err()
}

func TestAnAPIThatHangsDelaysNeitherProtectionNorTheEndOfRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		k := newTaskOn(t, time.Now, ecsprotect.Config{Service: hanging{}})
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { k.Run(ctx) })
		time.Sleep(time.Second)
		release := k.worker.HoldLease()
		time.Sleep(time.Second)
		assert.True(t, k.protected())
		release()
		stop()
		running.Wait()
		assert.False(t, k.protected())
	})
}
