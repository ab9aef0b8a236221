//go:build live

package loops

import (
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func sidekiq(t *testing.T) library {
	ruby := testenv.Tool(t, "sidekiq", "ruby")
	debian := filepath.Join(ruby, "../../debian/usr")
	return library{
		program: []string{ruby, "testdata/sidekiq_jobs.rb"}, slots: 10, queues: []string{"default"},
		env: []string{"GEM_PATH=" + debian + "/share/rubygems-integration/all", "SIDEKIQ=" + debian + "/bin/sidekiq"},
		url: "redis://" + testenv.Redis(t), flags: []string{"--source=sidekiq"},
	}
}

// sidekiqWithTwoQueues names only one of them to the watcher.
func sidekiqWithTwoQueues(t *testing.T) library {
	l := sidekiq(t)
	l.queues, l.flags = []string{"default", "reports"}, append(l.flags, "--queues=default")
	return l
}

func celery(t *testing.T, url string, flags ...string) library {
	return library{
		program: []string{testenv.Tool(t, "celery", "python"), "testdata/celery_jobs.py"}, slots: runtime.NumCPU(), queues: []string{"celery"},
		url: url, flags: flags,
	}
}

func celeryOnRedis(t *testing.T) library {
	return celery(t, "redis://"+testenv.Redis(t), "--source=celery")
}

// celeryForLongTasks departs from the defaults as the manual advises.
func celeryForLongTasks(t *testing.T) library {
	l := celeryOnRedis(t)
	l.env = []string{"PREFETCH_MULTIPLIER=1"}
	return l
}

func celeryOnRabbitMQ(t *testing.T) library {
	broker := testenv.RabbitMQ(t)
	return celery(t, broker.AMQPURL(""), "--source=rabbitmq", "--queues=celery", "--store-url="+broker.ManagementURL("admin"))
}

func pgBoss(t *testing.T) library {
	l := onNode(t, "pgjobs", "testdata/pgboss.cjs")
	l.url, l.flags, l.poll = testenv.Postgres(t), []string{"--source=pg-boss"}, 2*time.Second
	return l
}

func river(t *testing.T) library {
	return library{
		program: []string{testenv.Build(t, "e2e", "./live/loops/riverjobs")}, slots: 10, queues: []string{"default"},
		url: testenv.Postgres(t), flags: []string{"--source=river"},
	}
}

func riverWithTwoQueues(t *testing.T) library {
	l := river(t)
	l.queues = []string{"default", "reports"}
	return l
}

func sqs(t *testing.T) library {
	url := "http://" + testenv.Moto(t)
	return library{
		program: []string{testenv.Tool(t, "moto", "python"), "testdata/sqs_jobs.py"}, slots: 1, queues: []string{"jobs"},
		env: []string{"AWS_ENDPOINT_URL_SQS=" + url}, url: url, flags: []string{"--source=sqs", "--queues=jobs", "--sqs-deletes=after-job"},
	}
}
