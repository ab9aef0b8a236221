package rabbitsource

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/scalesignal/scalesignal/source/internal/celery"
)

const (
	// eventExchange is where Celery's workers publish their heartbeats.
	eventExchange = "celeryev"
	// celeryRights are the patterns to configure, write and read that a subscription needs.
	celeryRights = `'^scalesignal\.' '^scalesignal\.' '^(scalesignal\..*|celeryev)$'`

	plainPort, tlsPort = "5672", "5671"
	// idleAfter is how long Next waits, and the interval of the connection's own heartbeat.
	idleAfter = 5 * time.Second
	// maxUnread bounds what the broker keeps for a watcher that has stalled.
	maxUnread = 10_000
)

// An amqpEndpoint is where heartbeats can be had. Without a port, it uses the one that the workers do.
type amqpEndpoint struct {
	host, port  string
	tls         *tls.Config // nil for none
	user        *url.Userinfo
	virtualHost string
}

func newAMQPEndpoint(api *api, address string) (amqpEndpoint, error) {
	endpoint, secure := amqpEndpoint{host: api.host, user: api.user, virtualHost: api.virtualHost}, strings.HasPrefix(api.base, "https:")
	if address != "" {
		parsed, err := url.Parse(address)
		if err != nil || parsed.Port() == "" || parsed.User != nil || parsed.Scheme != "amqp" && parsed.Scheme != "amqps" {
			return amqpEndpoint{}, errors.New("Config.AMQPURL is malformed, or has a user (it is not shown, as it may hold a password): use amqps://HOST:5671 or amqp://HOST:5672")
		}
		endpoint.host, endpoint.port, secure = parsed.Hostname(), parsed.Port(), parsed.Scheme == "amqps"
	}
	if secure {
		endpoint.tls = &tls.Config{}
		if transport, ok := api.client.Transport.(*http.Transport); ok && transport.TLSClientConfig != nil {
			endpoint.tls.RootCAs, endpoint.tls.Certificates = transport.TLSClientConfig.RootCAs, transport.TLSClientConfig.Certificates
		}
	}
	return endpoint, nil
}

// address returns where to dial, given the name of a worker's connection, as in "10.0.0.7:41234 -> 10.0.0.2:5672".
// Whether it uses TLS follows the management API, not the worker.
func (e amqpEndpoint) address(connection string) string {
	port, usual := e.port, plainPort
	if e.tls != nil {
		usual = tlsPort
	}
	if port == "" {
		port = connection[strings.LastIndex(connection, ":")+1:]
		if port == plainPort || port == tlsPort || !strings.Contains(connection, " -> ") {
			port = usual
		}
	}
	return net.JoinHostPort(e.host, port)
}

// subscribe binds a queue of its own, which gets copies of the events and goes with the connection.
func (e amqpEndpoint) subscribe(ctx context.Context, address string) (celery.Subscription, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w. Let this process reach that port, or give the broker's AMQP URL", err)
	}
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	deliveries, err := e.consume(socket)
	if err == nil {
		return &subscription{socket, deliveries}, nil
	}
	socket.Close()
	switch refusal, _ := errors.AsType[*amqp.Error](err); {
	case refusal != nil && refusal.Code == amqp.AccessRefused:
		return nil, fmt.Errorf("the broker refused. Give this user the permissions %s", celeryRights)
	case refusal != nil && refusal.Code == amqp.NotFound:
		return nil, fmt.Errorf("there is no exchange %q. %s", eventExchange, heartbeatFix)
	}
	return nil, fmt.Errorf("at %s: %w. Give the broker's AMQP URL, if it is another", address, err)
}

func (e amqpEndpoint) consume(socket net.Conn) (<-chan amqp.Delivery, error) {
	if e.tls != nil {
		config := e.tls.Clone()
		config.ServerName = e.host
		socket = tls.Client(socket, config)
	}
	password, _ := e.user.Password()
	connection, err := amqp.Open(socket, amqp.Config{
		SASL:  []amqp.Authentication{&amqp.PlainAuth{Username: e.user.Username(), Password: password}},
		Vhost: e.virtualHost, Heartbeat: idleAfter, Locale: "en_US", Properties: amqp.Table{"connection_name": "scalesignal"},
	})
	if err != nil {
		return nil, err
	}
	channel, err := connection.Channel()
	if err != nil {
		return nil, err
	}
	name := "scalesignal." + rand.Text()
	if _, err := channel.QueueDeclare(name, false, true, true, false, amqp.Table{"x-queue-type": "classic", "x-max-length": maxUnread}); err != nil {
		return nil, err
	}
	if err := channel.QueueBind(name, "worker.*", eventExchange, false, nil); err != nil {
		return nil, err
	}
	return channel.Consume(name, "", true, true, false, false, nil)
}

type subscription struct {
	net.Conn
	deliveries <-chan amqp.Delivery
}

func (s *subscription) Next(context.Context) ([]byte, error) {
	select {
	case delivery, open := <-s.deliveries:
		if !open {
			return nil, amqp.ErrClosed
		}
		return append([]byte{}, delivery.Body...), nil
	case <-time.After(idleAfter):
		return nil, nil
	}
}

// Close drains the client's buffered deliveries, or its goroutine would block for ever.
func (s *subscription) Close() error {
	err := s.Conn.Close()
	for open := true; open; {
		_, open = <-s.deliveries
	}
	return err
}
