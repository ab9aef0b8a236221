package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/cmd/internal/replay"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/internal/settings"
)

// simulateOptions are the flags of simulate, which tune takes too.
type simulateOptions struct {
	output
	config                   simulate.Config
	scenario, csv, record    string
	policy, perQueue, source string
	columns                  workload.Columns
	peers, tells             []string
	lessFavourable           bool

	// The rest is filled in by load.

	// targetOpen says that the user chose neither a target nor Demand.
	targetOpen bool
	// name, parts and length are the workload's. Its jobs are the same on every seed unless redrawn is set.
	name    string
	parts   workload.Parts
	length  time.Duration
	redrawn bool
	// trace is what was read from csv, and replay from record.
	trace  *workload.Trace
	replay *replay.Replay
}

func (o *simulateOptions) addFlags(command *cobra.Command) {
	flags, c := command.Flags(), &o.config
	flags.SortFlags = false
	flags.StringVar((*string)(&c.Platform), "platform", "", "ecs, cloudrun, containerapps or kubernetes; with --record the default is ecs")
	flags.StringVar(&o.scenario, "scenario", "burst", strings.Join(workload.Scenarios(), ", "))
	flags.StringVar(&o.record, "record", "", "a `file` from run --record, in place of a scenario; it also gives the settings that you leave out")
	flags.StringVar(&o.csv, "csv", "", "a `file` of arrival times and durations, in place of a scenario; - is standard input")
	flags.StringVar(&o.columns.Arrival, "arrival-column", "", "the `name` of the file's column that says when a job became ready")
	flags.StringVar(&o.columns.Duration, "duration-column", "", "the `name` of the file's column of durations, or two as in started..finished")
	flags.StringVar(&o.columns.Queue, "queue-column", "", "the `name` of the file's column of queues, if that is not queue")
	flags.Uint64Var(&c.Seed, "seed", c.Seed, "the same seed gives the same result")
	flags.StringVar(&o.policy, "policy", "", policyUsage)
	flags.BoolVar(&c.Baseline, "baseline", false, "run the usual hand-made recipe in place of the module's policy; implies --policy demand")
	flags.StringSliceVar(&o.peers, "peer", o.peers, "also run any of keda (on its defaults), keda-tuned (by a careful user) and aws (backlog per task)")
	flags.BoolVar(&c.Watcher, "watcher", false, "a watcher alone publishes the size")
	flags.BoolVar(&c.Embed, "embed", false, "the workers embed the library, even with --watcher")
	flags.BoolVar(&c.Protect, "ecsprotect", false, "protect busy ECS tasks from scale-in")
	flags.BoolVar(&c.Exec, "exec", false, "ecs: the workers run under scalesignal exec, and drain before they stop")
	flags.BoolVar(&c.Drains, settings.Drains.Flag(), false, "kubernetes: the pods' grace period outlasts every job")
	flags.Float64Var(&c.InstanceHourPrice, "instance-hour-price", 0, "the `dollars` that an instance costs an hour; adds dollars a month")
	o.output.addFlags(command)

	flags.Float64Var(&c.TargetWaitSeconds, settings.TargetWait.Flag(), 0, settings.TargetWait.Meaning+"; by default the start-up plus 80 s")
	flags.IntVar(&c.SlotsPerInstance, settings.Slots.Flag(), 0, settings.Slots.Meaning)
	flags.IntVar(&c.StartupSeconds, settings.Startup.Flag(), c.StartupSeconds, settings.Startup.Meaning)
	flags.Float64Var(&c.JobSeconds, settings.JobDuration.Flag(), 0, settings.JobDuration.Meaning)
	flags.IntVar(&c.HoldSeconds, settings.Hold.Flag(), 0, settings.Hold.Meaning)
	flags.Float64Var(&c.TargetUtilization, settings.TargetUtilization.Flag(), 0, settings.TargetUtilization.Meaning)
	flags.StringVar(&o.perQueue, settings.PerQueue.Flag(), "", settings.PerQueue.Meaning)
	flags.IntVar(&c.IntervalSeconds, settings.Interval.Flag(), c.IntervalSeconds, settings.Interval.Meaning)
	flags.IntVar(&c.MinInstances, settings.MinInstances.Flag(), c.MinInstances,
		settings.MinInstances.Meaning+"; 0 adds a watcher, and is the default for from-zero and trickle")
	flags.IntVar(&c.MaxInstances, settings.MaxInstances.Flag(), c.MaxInstances, settings.MaxInstances.Meaning)

	flags.IntVar(&c.TrueSlots, "true-slots", 0, "the slots that an instance really has, whatever the sizer is told")
	flags.IntVar(&c.TrueStartupSeconds, "true-startup-seconds", 0, "the time that a start really takes, whatever the sizer is told")
	flags.IntVar(&c.FetchPauseMillis, "fetch-pause-ms", 0, "how long a worker pauses after each fetch; River's default is 100")
	flags.StringVar(&o.source, "source", "", "model a watcher that reads this kind of store, and knows only what it tells")
	flags.StringSliceVar(&o.tells, "store-tells", nil, "the store tells any of workers, slots, lengths (of recent jobs) and due (scheduled jobs)")
	flags.IntVar(&c.HeartbeatSeconds, "heartbeat-seconds", 0, "how often workers report their running and ended jobs to the store")
	flags.BoolVar(&c.NoAges, "no-ages", false, "the store cannot tell how long jobs have waited")
	flags.BoolVar(&c.NoEnded, "no-ended", false, "the store cannot count ended jobs")
	flags.IntVar(&c.MaxQueued, "max-queued", 0, "the store stops counting a queue at this many jobs")
	flags.Float64Var(&c.LostPushes, "lost-pushes", 0, "fraction of pushes that never land")
	flags.Float64Var(&c.LatePushes, "late-pushes", 0, "fraction of pushes that land 10 to 60 s late")
	flags.IntVar(&c.LandingSeconds, "landing-seconds", 0, "time over which one tick's pushes land")
	flags.IntVar(&c.IngestionSeconds, "ingestion-seconds", c.IngestionSeconds, "time until pushed data can be read")
	flags.BoolVar(&c.OpenBuckets, "open-buckets", c.OpenBuckets, "ecs: alarms use a period that has not ended")
	flags.IntVar(&c.AlarmLookback, "alarm-lookback-periods", c.AlarmLookback, "ecs: how much further back an alarm looks for missing data")
	flags.IntVar(&c.UpdateSeconds, "update-seconds", c.UpdateSeconds, "cloudrun: how long a resize keeps the scaler from polling")
	flags.IntVar(&c.QueryCacheSeconds, "query-cache-seconds", c.QueryCacheSeconds, "containerapps: how long Log Analytics repeats an answer")
	flags.Float64Var(&c.Tolerance, "tolerance", c.Tolerance, "containerapps: fraction off target that causes no resize")
	flags.BoolVar(&c.FixedTolerance, "fixed-tolerance", false, "kubernetes: the HPA ignores a change of up to a tenth, as it does before 1.35")
	flags.BoolVar(&o.lessFavourable, "less-favourable", true, "also run with the less favourable reading of each assumption")
	command.MarkFlagsMutuallyExclusive("scenario", "csv", "record")
}

// load checks the flags before a long run, and reads the workload. It adopts the settings that come with that.
func (o *simulateOptions) load(command *cobra.Command) error {
	c, given := &o.config, command.Flags().Changed
	waits, err := choosesWait(command.Flags(), o.policy, c.Baseline)
	if err := cmp.Or(err, refuseZeros(command.Flags()), o.readPerQueue(), o.checkStore(), o.checkPeers()); err != nil {
		return err
	}
	if o.targetOpen = waits && c.TargetWaitSeconds == 0; o.targetOpen {
		c.TargetWaitSeconds = settings.TargetWait.Min // until the workload has had its say
	}
	if waits && !given("watcher") && (o.record != "" || o.source != "" || c.Platform == simulate.Kubernetes) {
		c.Watcher, c.Embed = true, c.Embed || c.Protect
	}
	if o.record != "" {
		c.Platform, o.lessFavourable = cmp.Or(c.Platform, simulate.ECS), o.lessFavourable && given("less-favourable")
		if !given("peer") {
			o.peers = []string{string(simulate.TunedKEDA)}
		}
	}
	if err := cmp.Or(c.Validate(), o.checkPage(), o.checkPageSparesInput(command.InOrStdin())); err != nil {
		return err
	}
	switch {
	case o.csv == "" && o.columns != workload.Columns{}:
		return errors.New("--arrival-column, --duration-column and --queue-column name the columns of a file: give it with --csv")
	case o.record == "":
		return o.readJobs(command)
	}
	return o.readRecording(command)
}

// readJobs takes them from the CSV or the scenario.
func (o *simulateOptions) readJobs(command *cobra.Command) (err error) {
	var w workload.Workload
	if o.csv == "" {
		w, err = workload.Scenario(o.scenario, o.config.Seed)
	} else {
		w, err = o.readCSV(command)
	}
	if o.config.Adopt(w, command.Flags().Changed); o.targetOpen {
		o.config.TargetWaitSeconds = defaultTarget(o.config.StartupSeconds)
	}
	o.setStore(modelledStores(len(w.QueueNames()))[o.source], command.Flags().Changed)
	// The random scenario's seed draws a whole other fleet, so like a file it keeps its jobs.
	o.name, o.parts, o.length, o.redrawn = w.Name, workload.Whole(w), w.Length-w.From, o.csv == "" && w.Fleet == nil
	return err
}

func (o *simulateOptions) readPerQueue() error {
	if o.perQueue == "" {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(o.perQueue))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&o.config.PerQueue); err != nil {
		return fmt.Errorf(`--per-queue: %w: use JSON, as in {"mail": {"target_wait_seconds": 30, "slots": 4}}`, err)
	}
	return nil
}

func (o simulateOptions) checkPeers() error {
	for _, peer := range o.peers {
		if !slices.Contains(simulate.Peers(), simulate.Peer(peer)) {
			return fmt.Errorf("--peer is %.50q: use any of keda, keda-tuned and aws, separated by commas", peer)
		}
	}
	return nil
}

func (o simulateOptions) checkPageSparesInput(stdin io.Reader) error {
	if page, err := os.Stat(o.html); err == nil && os.SameFile(page, o.inputInfo(stdin)) {
		return fmt.Errorf("--html is %q, the file that is read, and would overwrite it: use another name", o.html)
	}
	return nil
}

// inputInfo is nil if the jobs do not come from a file.
func (o simulateOptions) inputInfo(stdin io.Reader) (info fs.FileInfo) {
	path := cmp.Or(o.csv, o.record)
	if file, ok := stdin.(*os.File); ok && path == "-" {
		info, _ = file.Stat()
	} else {
		info, _ = os.Stat(path)
	}
	return info
}

func (o *simulateOptions) readCSV(command *cobra.Command) (w workload.Workload, err error) {
	err = readInput(command, "--csv", o.csv, func(file io.Reader, name string) error {
		trace, err := workload.ReadCSV(file, o.columns)
		if err != nil {
			return err
		}
		command.PrintErrf("%s: %s\n", name, trace)
		o.trace, w = &trace, workload.Recorded(name, trace.Jobs)
		w.Queues = trace.Queues
		return nil
	})
	return w, err
}

// readInput hands over a file, or standard input for "-", and puts its name before any error.
func readInput(command *cobra.Command, flag, path string, read func(file io.Reader, name string) error) error {
	input, name := command.InOrStdin(), "standard input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return fmt.Errorf("read %s: %w", flag, err)
		}
		defer file.Close()
		input, name = file, filepath.Base(path)
	}
	if err := read(input, name); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}
