package core

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/internal/settings"
)

// ConfigFromEnv reads the variables that the Terraform modules output. One that is unset or empty
// leaves its field at the zero value, for the caller to fill in or [New] to refuse.
//
//	SCALESIGNAL_FLEET     Fleet
//	SCALESIGNAL_INSTANCE  Instance
//	SCALESIGNAL_SLOTS     Slots: a number, or "unlimited"
//	SCALESIGNAL_WATCHER   Watcher: true or false
//	SCALESIGNAL_QUEUES    Queues, separated by commas
//	SCALESIGNAL_INTERVAL  Interval: "10s", or a number of seconds
//	SCALESIGNAL_DETAIL    Detail: true or false
//
// These make Sizing, which is nil if none is set. Times are as in "90s" or "2m", or a number of seconds.
//
//	SCALESIGNAL_TARGET_WAIT         TargetWait
//	SCALESIGNAL_STARTUP             Startup
//	SCALESIGNAL_JOB_DURATION        JobDuration
//	SCALESIGNAL_HOLD                Hold
//	SCALESIGNAL_TARGET_UTILIZATION  TargetUtilization
//	SCALESIGNAL_MAX_INSTANCES       Max
//	SCALESIGNAL_PER_QUEUE           PerQueue, as in {"mail": {"target_wait_seconds": 30, "slots": 4}}
//
// These tell a Sizing about the platform, and make none by themselves.
//
//	SCALESIGNAL_MIN_INSTANCES  Min
//	SCALESIGNAL_PLATFORM_HOLD  PlatformHold
//	SCALESIGNAL_DRAINS         Drains: true or false
//	SCALESIGNAL_WATCHER_SIZES  WatcherOnly: true or false
func ConfigFromEnv() (Config, error) {
	var c Config
	var s Sizing
	err := errors.Join(
		fromEnv(settings.Fleet.Variable, &c.Fleet, parseName),
		fromEnv("SCALESIGNAL_INSTANCE", &c.Instance, parseName),
		fromEnv(settings.Slots.Variable, &c.Slots, parseSlots),
		fromEnv("SCALESIGNAL_WATCHER", &c.Watcher, parseBool),
		fromEnv(settings.Queues.Variable, &c.Queues, parseQueues),
		numberFromEnv(settings.Interval, &c.Interval, toDuration),
		fromEnv(settings.Detail.Variable, &c.Detail, parseBool),

		numberFromEnv(settings.TargetWait, &s.TargetWait, toDuration),
		numberFromEnv(settings.Startup, &s.Startup, toDuration),
		numberFromEnv(settings.JobDuration, &s.JobDuration, toDuration),
		numberFromEnv(settings.Hold, &s.Hold, toDuration),
		fromEnv(settings.TargetUtilization.Variable, &s.TargetUtilization, settings.TargetUtilization.Parse),
		numberFromEnv(settings.MaxInstances, &s.Max, toInt),
		fromEnv(settings.PerQueue.Variable, &s.PerQueue, parsePerQueue),
	)
	if !reflect.ValueOf(s).IsZero() {
		c.Sizing = &s
	}
	err = errors.Join(err,
		numberFromEnv(settings.MinInstances, &s.Min, toInt),
		numberFromEnv(settings.PlatformHold, &s.PlatformHold, toDuration),
		fromEnv(settings.Drains.Variable, &s.Drains, parseBool),
		fromEnv("SCALESIGNAL_WATCHER_SIZES", &s.WatcherOnly, parseBool),
	)
	if err != nil {
		return Config{}, err
	}
	return c, nil
}

// fromEnv takes a parser that returns the value and, if the text is wrong, what is allowed.
func fromEnv[T any](name string, field *T, parse func(string) (T, string)) error {
	text := strings.TrimSpace(os.Getenv(name))
	if text == "" {
		return nil
	}
	value, allowed := parse(text)
	if allowed != "" {
		return fmt.Errorf("scalesignal: %s is %s: %s", name, quote(text), allowed)
	}
	*field = value
	return nil
}

func numberFromEnv[T any](setting settings.Setting, field *T, convert func(float64) T) error {
	return fromEnv(setting.Variable, field, func(text string) (T, string) {
		value, allowed := setting.Parse(text)
		return convert(value), allowed
	})
}

func toDuration(seconds float64) time.Duration { return time.Duration(math.Round(seconds * 1e9)) }

func toInt(count float64) int { return int(count) }

func parseName(text string) (string, string) { return text, checkName(text) }

func parseSlots(text string) (int, string) {
	if strings.EqualFold(text, "unlimited") {
		return Unlimited, ""
	}
	slots, allowed := settings.Slots.Parse(text)
	return int(slots), unless(allowed == "", allowed+`, or "unlimited"`)
}

func parseBool(text string) (bool, string) {
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, "use true or false"
	}
	return value, ""
}

func parseQueues(text string) ([]string, string) {
	queues := strings.Split(text, ",")
	for i := range queues {
		queues[i] = strings.TrimSpace(queues[i])
	}
	return queues, checkQueues(queues)
}

func parsePerQueue(text string) (map[string]QueueSizing, string) {
	var queues map[string]struct {
		TargetWait float64 `json:"target_wait_seconds"`
		Slots      int     `json:"slots"`
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&queues) != nil || decoder.More() {
		return nil, "use " + settings.PerQueue.Meaning
	}
	var perQueue map[string]QueueSizing
	if len(queues) > 0 {
		perQueue = map[string]QueueSizing{}
	}
	for name, queue := range queues {
		perQueue[name] = QueueSizing{TargetWait: toDuration(queue.TargetWait), Slots: queue.Slots}
	}
	return perQueue, checkPerQueue(perQueue, nil)
}
