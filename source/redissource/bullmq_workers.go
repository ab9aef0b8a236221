package redissource

import (
	"context"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/redis/go-redis/v9"
)

// bullMQACL is the rule that lets a user count BullMQ's workers.
const bullMQACL = "+client|list"

// bullMQWorkers has the host of each Worker object, by queue. A Worker puts its queue in the name of its Redis connection.
type bullMQWorkers map[string][]string

// listWorkers returns nothing where one server's clients are not all the workers: on a cluster, or a replica.
// A hosted Redis may refuse the command, too.
func (b *bullMQ) listWorkers(ctx context.Context, server *server, isPrimary bool) (_ bullMQWorkers, denied bool) {
	client, single := server.client.(*redis.Client)
	if !single || !isPrimary {
		return nil, false
	}
	list, err := client.ClientList(ctx).Result()
	if err != nil {
		return nil, isDenied(err)
	}
	workers := bullMQWorkers{}
	for line := range strings.Lines(list) {
		name, ours := strings.CutPrefix(clientField(line, "name"), b.prefix+":")
		if ours && !strings.HasSuffix(name, ":qe") && clientField(line, "db") == strconv.Itoa(client.Options().DB) {
			name, _, _ = strings.Cut(name, ":w:")
			address, queue := clientField(line, "addr"), b.queueNamed(name)
			workers[queue] = append(workers[queue], address[:max(strings.LastIndex(address, ":"), 0)])
		}
	}
	return workers, false
}

func clientField(line, field string) string {
	_, rest, _ := strings.Cut(line, " "+field+"=")
	value, _, _ := strings.Cut(rest, " ")
	return value
}

// queueNamed takes a queue's name in base64, or plain as BullMQ for Python writes it.
func (b *bullMQ) queueNamed(name string) string {
	decoded, err := base64.StdEncoding.DecodeString(name)
	if err != nil || !utf8.Valid(decoded) || b.reads(name) {
		return name
	}
	return string(decoded)
}

func (b *bullMQ) reads(queue string) bool {
	return slices.ContainsFunc(b.queues, func(q *bullMQQueue) bool { return q.name == queue })
}

// alsoServed returns the queues outside the config whose workers share a host with this fleet's.
func (b *bullMQ) alsoServed() (queues []string) {
	ours := map[string]bool{}
	for _, q := range b.queues {
		for _, host := range b.workers[q.name] {
			ours[host] = true
		}
	}
	for queue, hosts := range b.workers {
		if !b.reads(queue) && slices.ContainsFunc(hosts, func(host string) bool { return ours[host] }) {
			queues = append(queues, queue)
		}
	}
	slices.Sort(queues)
	return queues
}
