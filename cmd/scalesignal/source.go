package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A source is one value of --source. The flags, the help and the refusals all derive from it.
type source struct {
	name string
	// settings are the source's own. Sources may share one, and the help names each that has it.
	settings []setting
	open     opener
	// fix, which is optional, says what to do about a failed read. It returns "" for an error that it does
	// not know, and then the connection's advice is given.
	fix func(error) string
	// toCountRunning is the advice when a wait target finds running jobs unknown, as in "set X".
	// A source that always counts them has none.
	toCountRunning string
	// cannotTell ends the sentence "This store cannot tell", for check.
	cannotTell string
	// mixesFleets says that it lists every queue of its store, without knowing whose each is.
	mixesFleets bool
}

// An opener reads its source's settings, and returns the store that holds the fleet's queues. No queues
// means all. It contacts nothing: a store that is down must not keep the watcher from starting.
// Most come from onPostgres, onRedis or onHTTP.
type opener func(ctx context.Context, queues []string) (*store, error)

func openStore(ctx context.Context, queues []string) (*store, error) {
	byName := map[string]source{}
	for _, source := range sources() {
		byName[source.name] = source
	}
	source, err := choose(sourceSetting(), byName)
	if err != nil {
		return nil, err
	}
	store, err := source.open(ctx, queues)
	if err != nil {
		return nil, err
	}
	store.kind, store.secrets = source, append(store.secrets, storeURLSetting.value())
	return store, nil
}

func sourceSetting() setting {
	var names []string
	for _, source := range sources() {
		names = append(names, source.name)
	}
	slices.Sort(names)
	return setting{"source", "SCALESIGNAL_SOURCE", "one of " + strings.Join(names, ", ") + " (required)"}
}

// settingsOfSources lists each setting once, with the names of its sources before its usage.
func settingsOfSources() (all []setting) {
	users := map[setting][]string{}
	for _, source := range sources() {
		for _, s := range source.settings {
			if users[s] == nil {
				all = append(all, s)
			}
			users[s] = append(users[s], source.name)
		}
	}
	for i, s := range all {
		all[i].usage = strings.Join(users[s], ", ") + ": " + s.usage
	}
	return all
}

// requireQueues is for a source that cannot list its store's queues. It takes the store's word for them.
func requireQueues(queues []string, noun string) error {
	if len(queues) == 0 {
		return fmt.Errorf("%s is not set: name the %s to read", queuesSetting, noun)
	}
	return nil
}
