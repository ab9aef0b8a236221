package testenv_test

import (
	"net/http"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

func TestPostgresListensOnLoopbackAlone(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), testenv.Postgres(t))
	require.NoError(t, err)
	defer conn.Close(t.Context())

	var addresses string
	require.NoError(t, conn.QueryRow(t.Context(), "SHOW listen_addresses").Scan(&addresses))
	assert.Equal(t, "127.0.0.1", addresses)
}

func TestRedisStopsWithItsTest(t *testing.T) {
	var conn *redis.Conn
	passed := t.Run("while it runs", func(inner *testing.T) {
		client := redis.NewClient(&redis.Options{Addr: testenv.Redis(inner), MaxRetries: -1})
		t.Cleanup(func() { client.Close() })
		conn = client.Conn()
		require.NoError(inner, conn.Ping(inner.Context()).Err())
	})
	require.True(t, passed)
	assert.Error(t, conn.Ping(t.Context()).Err())
}

func TestPrometheusIsReady(t *testing.T) {
	response, err := http.Get(testenv.Prometheus(t, "scrape_configs: []") + "/-/ready")
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, http.StatusOK, response.StatusCode)
}
