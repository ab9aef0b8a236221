package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	awsconfig "github.com/aws/aws-sdk-go-v2/config"

	"github.com/scalesignal/scalesignal/source/sqssource"
)

var (
	sqsURLsSetting     = setting{"sqs-queue-urls", "SCALESIGNAL_SQS_QUEUE_URLS", "the queues' URLs, separated by commas (default those of --queues, looked up)"}
	sqsParallelSetting = setting{"sqs-max-parallel", "SCALESIGNAL_SQS_MAX_PARALLEL", `the most jobs that a FIFO queue's groups let run at once, as in "a.fifo=4,b.fifo=12"`}
	sqsDeletesSetting  = setting{"sqs-deletes", "SCALESIGNAL_SQS_DELETES", "when workers delete a message: after-job or on-receipt (required with a wait target)"}
)

func sqsSource() source {
	return source{
		name:           "sqs",
		cannotTell:     "ages, workers, slots, due jobs or the length of jobs",
		settings:       []setting{sqsURLsSetting, sqsDeletesSetting, sqsParallelSetting},
		open:           openSQS,
		toCountRunning: fmt.Sprintf("have the workers delete each message after its job, as Celery does with task_acks_late, and say so in %s", sqsDeletesSetting),
	}
}

// sqsDeletesOnReceipt has no default under a wait target: a wrong guess would stop busy workers.
func sqsDeletesOnReceipt() (bool, error) {
	switch {
	case sqsDeletesSetting.value() != "":
		return choose(sqsDeletesSetting, map[string]bool{"after-job": false, "on-receipt": true})
	case targetWaitSetting.value() != "":
		return false, fmt.Errorf("%s is not set, and SQS cannot show it: use after-job if workers delete a message when its job has ended, "+
			"or on-receipt if they do so first, as Celery does without task_acks_late", sqsDeletesSetting)
	}
	return false, nil
}

func openSQS(ctx context.Context, names []string) (*store, error) {
	queues, err := sqsQueues(names)
	if err != nil {
		return nil, err
	}
	onReceipt, err := sqsDeletesOnReceipt()
	if err != nil {
		return nil, err
	}
	for _, entry := range sqsEntries(sqsParallelSetting) {
		name, number, _ := strings.Cut(entry, "=")
		parallel, err := strconv.Atoi(strings.TrimSpace(number))
		at := indexOfSQSQueue(queues, strings.TrimSpace(name))
		if err != nil || parallel < 1 || at < 0 {
			return nil, fmt.Errorf(`%s has %.100q: use one of the fleet's queues and a positive number, as in "orders.fifo=4"`, sqsParallelSetting, entry)
		}
		queues[at].MaxParallel = parallel
	}
	awsConfig, err := awsconfig.LoadDefaultConfig(ctx)
	if err != nil {
		return nil, fmt.Errorf("loading the AWS configuration: %w", err)
	}
	source, err := sqssource.New(awsConfig, sqssource.Config{Queues: queues, DeletesOnReceipt: onReceipt})
	if err != nil {
		return nil, err
	}
	return &store{source: source, where: "SQS"}, nil
}

// sqsQueues looks no name up once URLs are given, so that the watcher then needs only sqs:GetQueueAttributes.
func sqsQueues(names []string) (queues []sqssource.Queue, err error) {
	for _, url := range sqsEntries(sqsURLsSetting) {
		queues = append(queues, sqssource.Queue{URL: url})
	}
	if len(queues) == 0 {
		if len(names) == 0 {
			return nil, fmt.Errorf("%s is not set: use the queues' URLs, or name the queues in %s", sqsURLsSetting, queuesSetting)
		}
		for _, name := range names {
			queues = append(queues, sqssource.Queue{Name: name})
		}
	}
	for _, name := range names {
		if indexOfSQSQueue(queues, name) < 0 {
			return nil, fmt.Errorf("%s has %.100q, but no URL in %s ends in that: correct the name, or add its URL", queuesSetting, name, sqsURLsSetting)
		}
	}
	return queues, nil
}

func indexOfSQSQueue(queues []sqssource.Queue, name string) int {
	return slices.IndexFunc(queues, func(q sqssource.Queue) bool { return q.URL == "" && q.Name == name || path.Base(q.URL) == name })
}

// sqsEntries splits at commas and at line ends, and drops empty entries.
func sqsEntries(s setting) (entries []string) {
	for entry := range strings.FieldsFuncSeq(s.value(), func(r rune) bool { return r == ',' || r == '\n' }) {
		if entry = strings.TrimSpace(entry); entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}
