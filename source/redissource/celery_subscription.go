package redissource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/scalesignal/scalesignal/source/internal/celery"
)

// pingAfter is how long a subscription may be silent before it is tested, and how long its answer may take.
const pingAfter = 3 * time.Second

type celerySubscription struct {
	*redis.PubSub
	pinged bool
}

func subscribeToCelery(ctx context.Context, client redis.UniversalClient, prefix string) (celery.Subscription, error) {
	// Channels belong to no database, so Celery puts its number in their names.
	var database int
	if single, ok := client.(interface{ Options() *redis.Options }); ok {
		database = single.Options().DB
	}
	channels := prefixed(fmt.Sprintf("%s/%d.celeryev/worker.", prefix, database), []string{"online", "heartbeat", "offline"})
	subscription := client.Subscribe(ctx)
	err := subscription.Subscribe(ctx, channels...)
	if err == nil {
		_, err = subscription.ReceiveTimeout(ctx, pingAfter)
	}
	if err != nil {
		subscription.Close()
		if isDenied(err) {
			err = fmt.Errorf("%w: give this user the rules %s, or declare acks_late", err, celeryACL)
		}
		return nil, err
	}
	return &celerySubscription{PubSub: subscription}, nil
}

func (s *celerySubscription) Next(ctx context.Context) ([]byte, error) {
	received, err := s.ReceiveTimeout(ctx, pingAfter)
	if s.pinged = errors.Is(err, os.ErrDeadlineExceeded) && !s.pinged; s.pinged {
		return nil, s.Ping(ctx)
	}
	message, ok := received.(*redis.Message)
	if !ok {
		return nil, err
	}
	var envelope struct{ Body []byte }
	_ = json.Unmarshal([]byte(message.Payload), &envelope) // on an error the body is empty, which the listener reports as malformed
	return append([]byte{}, envelope.Body...), nil
}
