package instance

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"

	"github.com/scalesignal/scalesignal/core"
)

// newSampler makes one that only counts jobs where no fleet is named, so that a worker also runs on a laptop.
func newSampler(ctx context.Context, from Config, platform platform) (sampler *core.Sampler, inFleet bool, err error) {
	config, err := core.ConfigFromEnv()
	if err != nil {
		return nil, false, err
	}
	differences := from.overrule(&config)
	if from.Adjust != nil {
		from.Adjust(&config)
	}
	config.Classify = firstOutcome(config.Classify, from.Classify)

	logger := cmp.Or(config.Logger, slog.Default())
	if config.Fleet == "" {
		logger.Warn("scalesignal: SCALESIGNAL_FLEET is not set, so jobs run and nothing is published; "+
			"in a deployment, give the worker the module's environment output", "event", "no_fleet")
		config.Fleet, config.Sinks = "local", nil
		sampler, err = core.New(config)
		return sampler, false, err
	}
	for _, d := range differences {
		logger.Warn("scalesignal: the module and the job library disagree, so a watcher or the Demand policy would size the fleet wrongly; "+
			"change the module's input", "event", "settings_differ", "fleet", config.Fleet, "input", d.input, "module", d.module, "library", d.library)
	}
	sampler, err = withSink(ctx, config, from.Sink, platform)
	return sampler, true, err
}

func withSink(ctx context.Context, config core.Config, open func(context.Context) (core.Sink, error), platform platform) (sampler *core.Sampler, err error) {
	if open != nil {
		// A sink may keep the context for its credentials, and makes its last push after ctx has ended.
		sink, openErr := open(context.WithoutCancel(ctx))
		if openErr != nil {
			return nil, errors.Join(openErr, platform.check(config.Sinks))
		}
		defer func() {
			if closer, ok := sink.(io.Closer); ok && err != nil {
				err = errors.Join(err, closer.Close())
			}
		}()
		config.Sinks = append(config.Sinks, sink)
	}
	if err := platform.check(config.Sinks); err != nil {
		return nil, err
	}
	return core.New(config)
}

// A difference is an input of the module that is not as the library is configured.
type difference struct {
	input           string
	module, library any
}

// overrule puts what the library really does in place of what the module was told.
func (c Config) overrule(config *core.Config) (differences []difference) {
	queues := slices.Sorted(maps.Keys(c.Queues))
	if config.Slots != 0 && config.Slots != c.Slots {
		differences = append(differences, difference{"slots_per_instance", config.Slots, c.Slots})
	}
	if config.Queues != nil && !slices.Equal(slices.Sorted(slices.Values(config.Queues)), queues) {
		differences = append(differences, difference{"queues", config.Queues, queues})
	}
	config.Source, config.Slots, config.Queues, config.Watcher = c.Source, c.Slots, queues, false
	if config.Sizing == nil {
		return differences
	}

	if config.Sizing.PerQueue == nil {
		config.Sizing.PerQueue = map[string]core.QueueSizing{}
	}
	for _, name := range queues {
		queue, slots := config.Sizing.PerQueue[name], c.Queues[name]
		if queue.Slots == slots {
			continue
		}
		if queue.Slots != 0 {
			differences = append(differences, difference{"per_queue." + name + ".slots", queue.Slots, slots})
		}
		queue.Slots = slots
		config.Sizing.PerQueue[name] = queue
	}
	return differences
}

func firstOutcome(users, libraries func(error) core.Outcome) func(error) core.Outcome {
	if users == nil {
		return libraries
	}
	return func(err error) core.Outcome { return cmp.Or(users(err), libraries(err)) }
}
