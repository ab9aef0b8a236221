package core_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
)

func ExampleNew() {
	ctx := context.Background()
	source := core.SourceFunc(func(context.Context) ([]core.QueueDepth, error) {
		return []core.QueueDepth{{Queue: "default", Queued: 12, Running: 3, OldestQueued: 4 * time.Second}}, nil
	})
	sink := &coretest.Sink{} // in production, a cloud's

	sampler, err := core.New(core.Config{Fleet: "orders-prod", Slots: 8, Source: source, Sinks: []core.Sink{sink}})
	if err != nil {
		log.Fatal(err)
	}
	sampler.Start()
	defer func() {
		if err := sampler.Shutdown(context.Background()); err != nil {
			log.Print(err)
		}
	}()

	if err := sampler.Flush(ctx); err != nil {
		log.Print(err)
	}
	fmt.Println(sink.Gauge(core.MetricQueued))
	fmt.Println(sink.Gauge(core.MetricSlotsFree))
	// Output:
	// 12 true
	// 8 true
}

func ExampleConfigFromEnv() {
	for name, value := range map[string]string{"SCALESIGNAL_FLEET": "orders-prod", "SCALESIGNAL_SLOTS": "8", "SCALESIGNAL_INTERVAL": "30"} {
		os.Setenv(name, value)
		defer os.Unsetenv(name)
	}

	config, err := core.ConfigFromEnv()
	fmt.Println(config.Fleet, config.Slots, config.Interval, err)

	os.Setenv("SCALESIGNAL_INTERVAL", "45s")
	_, err = core.ConfigFromEnv()
	fmt.Println(err)
	// Output:
	// orders-prod 8 30s <nil>
	// scalesignal: SCALESIGNAL_INTERVAL is "45s": use the time between reads, 10, 15, 20, 30 or 60 seconds
}

func ExampleWorker_Do() {
	ctx := context.Background()
	sampler, err := core.New(core.Config{Fleet: "orders-prod", Slots: 8})
	if err != nil {
		log.Fatal(err)
	}
	sampler.Worker().OnEnd(func(result core.JobResult) { fmt.Println("outcome:", result.Outcome) })
	send := func(context.Context) error {
		fmt.Println("busy:", sampler.Worker().Stats().Busy)
		return errors.New("mailbox full")
	}

	err = sampler.Worker().Do(ctx, core.Job{Kind: "email", Queue: "default"}, send)
	fmt.Println("error:", err)
	// Output:
	// busy: 1
	// outcome: failed
	// error: mailbox full
}

// A poll loop takes a slot first, so that it never claims a job that another instance could start sooner.
func ExampleWorker_Reserve() {
	sampler, err := core.New(core.Config{Fleet: "orders-prod", Slots: 1})
	if err != nil {
		log.Fatal(err)
	}
	worker := sampler.Worker()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	queued := []string{"ada", "grace"}
	claim := func(context.Context) (to string, ok bool) { // a real one blocks for a while when the queue is empty
		if len(queued) == 0 {
			stop()
			return "", false
		}
		to, queued = queued[0], queued[1:]
		return to, true
	}
	send := func(_ context.Context, to string) error {
		fmt.Println("sent to", to)
		return nil
	}

	var jobs sync.WaitGroup
	for {
		slot, err := worker.Reserve(ctx)
		if err != nil {
			break
		}
		to, ok := claim(ctx)
		if !ok {
			slot.Release()
			continue
		}
		jobs.Go(func() {
			work := func(ctx context.Context) error { return send(ctx, to) }
			if err := slot.Do(context.WithoutCancel(ctx), core.Job{Kind: "email"}, work); err != nil {
				log.Print(err)
			}
		})
	}
	jobs.Wait()
	// Output:
	// sent to ada
	// sent to grace
}

func ExampleWorker_Begin() {
	sampler, err := core.New(core.Config{Fleet: "orders-prod", Slots: 8})
	if err != nil {
		log.Fatal(err)
	}

	run := sampler.Worker().Begin(core.Job{Kind: "email"})
	defer run.End(core.OutcomeError) // counts only after a panic
	fmt.Println("busy:", sampler.Worker().Stats().Busy)
	run.End(core.OutcomeCompleted)
	fmt.Println("busy:", sampler.Worker().Stats().Busy)
	// Output:
	// busy: 1
	// busy: 0
}

func ExampleWorker_HoldLease() {
	ctx := context.Background()
	sampler, err := core.New(core.Config{Fleet: "orders-prod", Slots: 8})
	if err != nil {
		log.Fatal(err)
	}
	worker := sampler.Worker()

	release := worker.HoldLease()
	defer release()
	for _, step := range []string{"charge", "ship"} {
		if err := worker.Do(ctx, core.Job{Kind: step}, func(context.Context) error { return nil }); err != nil {
			return
		}
		fmt.Printf("after %s: %+v\n", step, worker.Stats())
	}
	// Output:
	// after charge: {Limit:8 Busy:0 Waiting:0 Leases:1}
	// after ship: {Limit:8 Busy:0 Waiting:0 Leases:1}
}

func ExampleSampler_Meter() {
	ctx := context.Background()
	sampler, err := core.New(core.Config{Fleet: "orders-prod", Slots: 8})
	if err != nil {
		log.Fatal(err)
	}

	sent, err := sampler.Meter().Int64Counter("emails.sent")
	if err != nil {
		log.Fatal(err)
	}
	sent.Add(ctx, 3)

	point, _ := sampler.Sample(ctx).Point("emails.sent")
	fmt.Println(point.Kind, point.Statistic, point.Value)
	// Output: counter Sum 3
}

// Middleware in a job library's own pool counts each job without making it wait.
func ExampleWorker_Track() {
	sampler, err := core.New(core.Config{Fleet: "orders", Slots: 8})
	if err != nil {
		log.Fatal(err)
	}
	worker := sampler.Worker()
	err = worker.Track(context.Background(), core.Job{Kind: "email", Queue: "default"}, func(context.Context) error {
		fmt.Println("busy:", worker.Stats().Busy)
		return nil
	})
	fmt.Println("busy:", worker.Stats().Busy, err)
	// Output:
	// busy: 1
	// busy: 0 <nil>
}
