package rabbitsource_test

import (
	"flag"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/core/coretest"
	"github.com/scalesignal/scalesignal/source/rabbitsource"
)

const (
	// quickStatistics has the broker gather its counts ten times as often as by default.
	quickStatistics = "collect_statistics_interval = 500"
	// settle is within the ten seconds that the source promises. On a busy machine the broker needs most of it.
	settle = 7 * time.Second

	workerVariable = "RABBITMQ_TEST_WORKER"
	prefetch       = 6
)

func TestMain(m *testing.M) {
	if url := os.Getenv(workerVariable); url != "" {
		log.Fatal(work(url))
	}
	_ = flag.Set("test.parallel", "40") // the tests mostly wait
	m.Run()
}

// work is a worker's process. It ends the jobs that say "quick", and holds the others until it is killed.
func work(url string) error {
	connection, err := amqp.Dial(url)
	if err != nil {
		return err
	}
	channel, err := connection.Channel()
	if err != nil {
		return err
	}
	if err := channel.Qos(prefetch, 0, false); err != nil {
		return err
	}
	deliveries, err := channel.Consume("emails", "", false, false, false, false, nil)
	if err != nil {
		return err
	}
	for delivery := range deliveries {
		if string(delivery.Body) == "quick" {
			if err := delivery.Ack(false); err != nil {
				return err
			}
		}
	}
	return amqp.ErrClosed
}

func (s *store) startWorker(t *testing.T) (kill func()) {
	worker := exec.Command(os.Args[0])
	worker.Env = []string{workerVariable + "=" + s.amqpURL}
	require.NoError(t, worker.Start())
	kill = func() { _, _ = worker.Process.Kill(), worker.Wait() } // a second call finds it gone
	t.Cleanup(kill)
	return kill
}

func (s *store) add(t *testing.T, jobs int, body string) {
	for range jobs {
		require.NoError(t, s.publish(t.Context(), "emails", amqp.Publishing{Body: []byte(body)}))
	}
}

func newSource(t *testing.T, config rabbitsource.Config) *rabbitsource.Source {
	source, err := rabbitsource.New(config)
	require.NoError(t, err)
	return source
}

// await leaves ended jobs and workers out of the comparison unless want has them.
func await(t *testing.T, config rabbitsource.Config, want core.QueueDepth) {
	t.Helper()
	source := newSource(t, config)
	want.Queue = "emails"
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		depths, err := source.Depth(t.Context())
		require.NoError(c, err)
		if !want.EndedKnown {
			depths[0].Ended, depths[0].EndedKnown = 0, false
		}
		if !want.WorkersKnown {
			depths[0].Workers, depths[0].WorkersKnown, depths[0].Slots = 0, false, 0
		}
		assert.Equal(c, want, depths[0])
	}, time.Minute, 500*time.Millisecond)
}

func awaitDoubt(t *testing.T, config rabbitsource.Config, want string) {
	t.Helper()
	source := newSource(t, config)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		doubts, err := source.Doubts(t.Context())
		require.NoError(c, err)
		assert.Contains(c, strings.Join(doubts, "\n"), want)
	}, time.Minute, 500*time.Millisecond)
}

func TestRabbitMQ(t *testing.T) {
	t.Parallel()
	b := startBroker(t, quickStatistics)
	run := func(name string, test func(*testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}

	// The suite times the broker's statistics, so no worker starts beside it.
	t.Run("passes the suite", func(t *testing.T) {
		for _, kind := range []string{"classic", "quorum"} {
			t.Run(kind, func(t *testing.T) {
				t.Parallel()
				limits := coretest.SourceLimits{NoDelay: true, NoAge: true, Settle: settle}
				coretest.RunSourceSuite(t, limits, func(t *testing.T, queues []string) coretest.SourceStore {
					store := open(t, b, amqp.Table{"x-queue-type": kind}, queues...)
					t.Parallel()
					return store
				})
			})
		}
	})

	run("Celery on its defaults", func(t *testing.T) { celeryByDefault(t, b) })
	run("Celery without heartbeats", func(t *testing.T) { celeryUnheard(t, b) })

	for _, kind := range []string{"classic", "quorum"} {
		run(kind+" with a worker that is idle, busy and killed", func(t *testing.T) {
			s := open(t, b, amqp.Table{"x-queue-type": kind}, "emails")
			slots, early := s.config, s.config
			slots.ConsumerSlots, early.AcksEarly = 2, true
			kill := s.startWorker(t)
			awaitDoubt(t, s.config, "a consumer's slots")
			await(t, slots, core.QueueDepth{})

			s.add(t, 3, "quick")
			s.add(t, 20, "slow")
			await(t, s.config, core.QueueDepth{Queued: 20 - prefetch, Running: prefetch, Ended: 3, EndedKnown: true})
			await(t, slots, core.QueueDepth{Queued: 18, Running: 2, Workers: 1, WorkersKnown: true, Slots: 2})
			await(t, early, core.QueueDepth{Queued: 20, RunningUnknown: true})

			kill()
			await(t, s.config, core.QueueDepth{Queued: 20, Ended: 3, EndedKnown: true, WorkersKnown: true})
		})

		run(kind+" with a single active consumer", func(t *testing.T) {
			s := open(t, b, amqp.Table{"x-queue-type": kind, "x-single-active-consumer": true}, "emails")
			s.config.ConsumerSlots = 2
			s.add(t, 20, "slow")
			await(t, s.config, core.QueueDepth{Queued: 2, Other: map[string]int64{"blocked": 18}})
			s.startWorker(t)
			s.startWorker(t)
			await(t, s.config, core.QueueDepth{Running: 2, Other: map[string]int64{"blocked": 18}})
		})
	}

	run("a message delayed in another queue counts when it is due", func(t *testing.T) {
		s := open(t, b, nil, "emails")
		_, err := s.channel.QueueDeclare("later", true, false, false, false, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "emails"})
		require.NoError(t, err)
		require.NoError(t, s.publish(t.Context(), "later", amqp.Publishing{Expiration: "1000"}))
		require.NoError(t, s.publish(t.Context(), "later", amqp.Publishing{Expiration: "3600000"}))
		await(t, s.config, core.QueueDepth{Queued: 1})
	})

	run("automatic acknowledgements hide running jobs", func(t *testing.T) {
		s := open(t, b, nil, "emails")
		_, err := s.channel.Consume("emails", "", true, false, false, false, nil)
		require.NoError(t, err)
		await(t, s.config, core.QueueDepth{RunningUnknown: true})
	})

	run("Celery's exchange is noticed", func(t *testing.T) {
		s := open(t, b, nil, "emails")
		require.NoError(t, s.channel.ExchangeDeclare("celery.pidbox", "fanout", false, false, false, false, nil))
		awaitDoubt(t, s.config, "cannot be tried until a worker runs")
	})

	run("one process has its slots once for all its queues", func(t *testing.T) {
		s := open(t, b, nil, "emails", "reports", "unread")
		require.NoError(t, s.channel.Qos(prefetch, 0, false))
		for _, queue := range s.config.Queues {
			_, err := s.channel.Consume(queue, "", false, false, false, false, nil)
			require.NoError(t, err)
			for range 10 {
				require.NoError(t, s.Enqueue(t.Context(), queue, 0))
			}
		}
		s.config.Queues, s.config.ConsumerSlots = []string{"emails", "reports"}, 2
		await(t, s.config, core.QueueDepth{Queued: 9, Running: 1, Workers: 1, WorkersKnown: true, Slots: 2})
		awaitDoubt(t, s.config, `also consume ["unread"]`)
	})

	run("an odd name stays text", func(t *testing.T) {
		s := open(t, b, nil, "emails", "z/é +%?#")
		await(t, s.config, core.QueueDepth{})
	})

	run("a wrong name or right is an error", func(t *testing.T) {
		s := open(t, b, amqp.Table{"x-queue-type": "stream"}, "emails")
		b.AddUser(t, "untagged", "")
		b.AddUser(t, "outsider", "management")
		for want, edit := range map[string]func(*rabbitsource.Config){
			"it is a stream":                     func(*rabbitsource.Config) {},
			`"email" of virtual host`:            func(c *rabbitsource.Config) { c.Queues = []string{"email"} },
			`virtual host "nowhere": not found`:  func(c *rabbitsource.Config) { c.VirtualHost = "nowhere" },
			"check the user and password":        func(c *rabbitsource.Config) { c.URL = b.ManagementURL("nobody") },
			`the tag "management"`:               func(c *rabbitsource.Config) { c.URL = b.ManagementURL("untagged") },
			"a permission entry":                 func(c *rabbitsource.Config) { c.URL = b.ManagementURL("outsider") },
			"the management API, whose port is ": func(c *rabbitsource.Config) { c.URL = strings.Replace(c.URL, b.Management, b.AMQP, 1) },
		} {
			config := s.config
			edit(&config)
			_, err := newSource(t, config).Depth(t.Context())
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), b.Password)
		}
	})
}

func TestABrokerWithoutStatisticsGivesNoZero(t *testing.T) {
	t.Parallel()
	s := open(t, startBroker(t, "management_agent.disable_metrics_collector = true"), nil, "emails")
	s.add(t, 5, "slow")
	_, err := newSource(t, s.config).Depth(t.Context())
	require.ErrorContains(t, err, "disable_metrics_collector")
}
