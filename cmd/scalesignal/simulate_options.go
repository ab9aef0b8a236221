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

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate"
	"github.com/scalesignal/scalesignal/cmd/internal/simulate/workload"
	"github.com/scalesignal/scalesignal/internal/settings"
)

// simulateOptions are the flags of simulate, which tune takes too.
type simulateOptions struct {
	output
	config                  simulate.Config
	scenario, csv, perQueue string
	columns                 workload.Columns
	policy                  string
	tells                   []string
	peers                   []string
	lessFavourable          bool
	// defaultTarget says that the user chose no policy.
	defaultTarget bool
	// trace is what was read from csv.
	trace *workload.Trace
}

func (o *simulateOptions) addFlags(command *cobra.Command) {
	flags, c := command.Flags(), &o.config
	flags.SortFlags = false
	flags.StringVar((*string)(&c.Platform), "platform", "", "ecs, cloudrun or containerapps")
	flags.StringVar(&o.scenario, "scenario", "burst", strings.Join(workload.Scenarios(), ", "))
	flags.StringVar(&o.csv, "csv", "", "a `file` of arrival times and durations, in place of a scenario; - is standard input")
	flags.StringVar(&o.columns.Arrival, "arrival-column", "", "the `name` of the file's column that says when a job became ready")
	flags.StringVar(&o.columns.Duration, "duration-column", "", "the `name` of the file's column of durations, or two as in started..finished")
	flags.Uint64Var(&c.Seed, "seed", c.Seed, "the same seed gives the same result")
	flags.StringVar(&o.policy, "policy", "", policyUsage)
	flags.BoolVar(&c.Baseline, "baseline", false, "run the usual hand-made recipe in place of the module's policy; implies --policy demand")
	flags.StringSliceVar(&o.peers, "peer", o.peers, "also run any of keda (on its defaults), keda-tuned (by a careful user) and aws (backlog per task)")
	flags.BoolVar(&c.Watcher, "watcher", false, "a watcher alone publishes the size")
	flags.BoolVar(&c.Embed, "embed", false, "the workers embed the library, even with --watcher")
	flags.BoolVar(&c.Protect, "ecsprotect", false, "protect busy ECS tasks from scale-in")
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
	flags.StringSliceVar(&o.tells, "store-tells", nil, "the store also tells any of workers, slots, lengths (of recent jobs) and due (scheduled jobs)")
	flags.IntVar(&c.ClaimLagSeconds, "claim-lag-seconds", 0, "how long the store takes to count a job as running")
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
	flags.BoolVar(&o.lessFavourable, "less-favourable", true, "also run with the less favourable reading of each assumption")
	command.MarkFlagsMutuallyExclusive("scenario", "csv")
}

// load checks the flags before a long run, and returns the workload. It adopts the settings that a scenario is about.
func (o *simulateOptions) load(command *cobra.Command) (w workload.Workload, err error) {
	waits, err := choosesWait(command.Flags(), o.policy, o.config.Baseline)
	if err := cmp.Or(err, refuseZeros(command.Flags()), o.readPerQueue(), o.readTells(), o.checkPeers()); err != nil {
		return w, err
	}
	if o.defaultTarget = waits && o.config.TargetWaitSeconds == 0; o.defaultTarget {
		o.config.TargetWaitSeconds = settings.TargetWait.Min // until the workload has had its say on the start-up
	}
	if err := cmp.Or(o.config.Validate(), o.checkPage(), o.checkPageSparesInput(command.InOrStdin())); err != nil {
		return w, err
	}
	switch {
	case o.csv != "":
		w, err = o.readCSV(command)
	case o.columns != workload.Columns{}:
		err = errors.New("--arrival-column and --duration-column name the columns of a file: give it with --csv")
	default:
		w, err = workload.Scenario(o.scenario, o.config.Seed)
	}
	if o.config.Adopt(w, command.Flags().Changed); o.defaultTarget {
		o.config.TargetWaitSeconds = defaultTarget(o.config.StartupSeconds)
	}
	return w, err
}

func (o *simulateOptions) readTells() error {
	c := &o.config
	facts := map[string]*bool{"workers": &c.TellsWorkers, "slots": &c.TellsSlots, "lengths": &c.TellsLengths, "due": &c.TellsDue}
	for _, fact := range o.tells {
		if facts[fact] == nil {
			return fmt.Errorf("--store-tells is %.50q: use any of workers, slots, lengths and due, separated by commas", fact)
		}
		*facts[fact] = true
	}
	return nil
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
	if page, err := os.Stat(o.html); err == nil && os.SameFile(page, o.csvInfo(stdin)) {
		return fmt.Errorf("--html is %q, the file that is read, and would overwrite it: use another name", o.html)
	}
	return nil
}

// csvInfo is nil if the jobs do not come from a file.
func (o simulateOptions) csvInfo(stdin io.Reader) (info fs.FileInfo) {
	if file, ok := stdin.(*os.File); ok && o.csv == "-" {
		info, _ = file.Stat()
	} else {
		info, _ = os.Stat(o.csv)
	}
	return info
}

func (o *simulateOptions) readCSV(command *cobra.Command) (workload.Workload, error) {
	input, name := command.InOrStdin(), "standard input"
	if o.csv != "-" {
		file, err := os.Open(o.csv)
		if err != nil {
			return workload.Workload{}, fmt.Errorf("read --csv: %w", err)
		}
		defer file.Close()
		input, name = file, filepath.Base(o.csv)
	}
	trace, err := workload.ReadCSV(input, o.columns)
	if err != nil {
		return workload.Workload{}, fmt.Errorf("%s: %w", name, err)
	}
	o.trace = &trace
	command.PrintErrf("%s: %s\n", name, trace)
	return workload.Recorded(name, trace.Jobs), nil
}
