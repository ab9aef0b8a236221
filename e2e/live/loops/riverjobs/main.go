// Command riverjobs is the River program of package loops. Its SECONDS may be several, separated by commas, which the jobs take in turn.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// maxWorkers has no default in River.
const maxWorkers = 10

type sleep struct {
	ID  string
	For time.Duration
}

func (sleep) Kind() string { return "sleep" }

func main() {
	pool, err := pgxpool.New(context.Background(), os.Getenv("STORE_URL"))
	switch {
	case err != nil:
	case os.Args[1] == "work":
		err = work(riverpgxv5.New(pool))
	default:
		err = send(riverpgxv5.New(pool), os.Args[2], os.Args[3], os.Args[4:])
	}
	if err != nil {
		log.Fatal(err)
	}
}

func work(driver *riverpgxv5.Driver) error {
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	config := &river.Config{Workers: river.NewWorkers(), Queues: map[string]river.QueueConfig{}}
	for queue := range strings.SplitSeq(os.Getenv("QUEUES"), ",") {
		config.Queues[queue] = river.QueueConfig{MaxWorkers: maxWorkers}
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[sleep]) error {
		err := note("start", job.Args.ID)
		time.Sleep(job.Args.For)
		return errors.Join(err, note("end", job.Args.ID))
	}))
	client, err := river.NewClient(driver, config)
	if err != nil {
		return err
	}
	if err := client.Start(context.Background()); err != nil {
		return err
	}
	<-terminated.Done()
	return client.Stop(context.Background())
}

func send(driver *riverpgxv5.Driver, queue, seconds string, ids []string) error {
	migrator, err := rivermigrate.New(driver, nil)
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(context.Background(), rivermigrate.DirectionUp, nil); err != nil || len(ids) == 0 {
		return err
	}
	lengths := strings.Split(seconds, ",")
	var jobs []river.InsertManyParams
	for i, id := range ids {
		length, err := time.ParseDuration(lengths[i%len(lengths)] + "s")
		if err != nil {
			return err
		}
		if err := note("sent", id); err != nil {
			return err
		}
		jobs = append(jobs, river.InsertManyParams{Args: sleep{id, length}, InsertOpts: &river.InsertOpts{Queue: queue}})
	}
	client, err := river.NewClient(driver, &river.Config{})
	if err != nil {
		return err
	}
	_, err = client.InsertManyFast(context.Background(), jobs)
	return err
}

func note(event, id string) error {
	journal, err := os.OpenFile(os.Getenv("JOURNAL"), os.O_APPEND|os.O_WRONLY, 0) //nolint:gosec // the test's own file
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(journal, "%s %s %.3f\n", event, id, float64(time.Now().UnixMilli())/1e3)
	return errors.Join(err, journal.Close())
}
