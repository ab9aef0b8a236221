package redissource

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// ListsConfig configures a source for queues that are plain lists.
type ListsConfig struct {
	Lists []List
}

// A List is a queue whose waiting jobs are the elements of a list.
type List struct {
	// Queue names it in the metrics. The default is Key.
	Queue string
	// Key is required. Redis deletes an empty list, so a key that does not exist is an empty queue.
	Key string
	// ProcessingKey is the list that workers move claimed jobs to, as with BLMOVE.
	// Without it the number running is unknown.
	ProcessingKey string
}

const listScript = `return {redis.call('LLEN', KEYS[1]), KEYS[2] and redis.call('LLEN', KEYS[2]) or -1, 0}`

// NewLists returns a source that reads the lengths of lists. A list keeps no times, so ages are unknown.
func NewLists(client redis.UniversalClient, config ListsConfig) (*Source, error) {
	var reads []queueRead
	seen := map[string]bool{}
	for i, list := range config.Lists {
		if list.Key == "" {
			return nil, fmt.Errorf("redissource: ListsConfig.Lists[%d].Key is empty: use the key of the list", i)
		}
		// A character that is also in Key is part of the queue's name, and no wildcard.
		isWildcard := func(r rune) bool { return strings.ContainsRune("*?[", r) && !strings.ContainsRune(list.Key, r) }
		if at := strings.IndexFunc(list.ProcessingKey, isWildcard); at >= 0 {
			return nil, fmt.Errorf("redissource: ListsConfig.Lists[%d].ProcessingKey has the wildcard %q, and Redis cannot find such keys quickly: "+
				"have the workers share one list, or leave it out", i, list.ProcessingKey[at])
		}
		keys := []string{list.Key}
		if list.ProcessingKey != "" {
			keys = append(keys, list.ProcessingKey)
		}
		for _, key := range keys {
			if seen[key] {
				return nil, fmt.Errorf("redissource: ListsConfig.Lists[%d] repeats key %.100q, whose jobs would count twice: give each key once", i, key)
			}
			seen[key] = true
		}
		reads = append(reads, queueRead{queue: cmp.Or(list.Queue, list.Key), keys: keys})
	}
	return newFixedSource(client, listScript, "ListsConfig.Lists", reads)
}
