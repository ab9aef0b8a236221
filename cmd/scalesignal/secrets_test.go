package main

import (
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

// Every password here has both marks, so that a leak of either end shows.
func assertNoSecret(t *testing.T, term *terminal) {
	t.Helper()
	for _, mark := range []string{"hunter", "zebra"} {
		assert.NotContains(t, term.stdout.String()+term.stderr.String(), mark)
	}
}

func TestAPasswordThatADriverQuotesIsHidden(t *testing.T) {
	postgres, redis := echoingPostgres(t), scriptedRedis(t)
	hangsUp := serveOnLoopback(t, func(net.Conn) {})
	for _, password := range []string{"hunter2zebra", `hunter/@ "%?#zebra`} {
		login := url.UserPassword("app", password).String()
		for _, c := range []struct {
			source, url string
			quoted      bool
		}{
			{"river", "postgres://" + login + "@" + postgres + "/db?sslmode=disable", true},
			{"river", "postgres://app@" + postgres + "/db?sslmode=disable&password=" + strings.TrimPrefix(login, "app:"), true},
			{"river", "postgres://" + login + "@" + hangsUp + "/db", false},
			{"asynq", "redis://" + login + "@" + redis, true},
			{"asynq", "redis://" + login + "@" + hangsUp, false},
		} {
			flags := []string{"--fleet=orders", "--source=" + c.source, "--store-url=" + c.url}
			checked, watched := newTerminal(t, clouds.CloudWatch), newTerminal(t, clouds.CloudWatch)
			require.Equal(t, 1, checked.run(append(flags, "check")...))
			require.Contains(t, checked.stderr.String(), "cannot read")
			require.Zero(t, watched.watchUntil("event=store_read_failed", flags...))
			for _, term := range []*terminal{checked, watched} {
				assertNoSecret(t, term)
				assert.Equal(t, c.quoted, strings.Contains(term.stderr.String(), "refused [hidden]"), term.stderr.String())
			}
		}
	}
}

func TestAMalformedURLIsNotQuoted(t *testing.T) {
	for source, scheme := range map[string]string{"river": "postgres://", "asynq": "redis://"} {
		for _, address := range []string{
			scheme + "app:hunter%zebra@127.0.0.1",
			scheme + "app:hunter/zebra@127.0.0.1",
			scheme + "app:hunter@zebra@127.0.0.1",
			scheme + "127.0.0.1:1/hunter-zebra@127.0.0.1",
			scheme + "127.0.0.1:1?hunter=zebra@127.0.0.1",
			scheme + "127.0.0.1:1#hunter-zebra@127.0.0.1",
			scheme + "app:hunter2zebra",
			scheme + "127.0.0.1,password=hunter2zebra",
			scheme + "127.0.0.1&pwd=hunter2zebra",
			scheme + "app@127.0.0.1;password=hunter2zebra/0",
			scheme + "127.0.0.1:1?password=hunter&zebra",
			"DATABASE_URL=" + scheme + "app:hunter2zebra@127.0.0.1",
			`"` + scheme + `app:hunter2zebra@127.0.0.1"`,
			`{"username":"app","password":"hunter2zebra"}`,
		} {
			term := newTerminal(t, clouds.CloudWatch)
			assert.Equal(t, 1, term.run("check", "--fleet=orders", "--source="+source, "--store-url="+address))
			assert.Contains(t, term.stderr.String(), "percent-encode", address)
			assertNoSecret(t, term)
		}
	}
}

func TestAMisplacedURLIsNotQuoted(t *testing.T) {
	for _, address := range []string{"postgres://app:hunter/zebra@127.0.0.1/db", "postgres://127.0.0.1/db?password=hunter&zebra",
		`postgres://127.0.0.1/db?password=hunter"zebra`, "host=127.0.0.1 password = 'hunter zebra'"} {
		for _, args := range [][]string{
			{address}, {"run", address}, {"check", "-store-url=" + address}, {"check", "--fleet=a", "--source", address},
			{"check", "--detail=" + address}, {"check", "--interval-seconds", address}, {"run", "--help"},
		} {
			term := newTerminal(t, clouds.CloudWatch)
			t.Setenv("SCALESIGNAL_STORE_URL", address)
			term.run(args...)
			assert.NotEmpty(t, term.stdout.String()+term.stderr.String())
			assertNoSecret(t, term)
		}
	}
}

func TestAMalformedConnectionStringIsNotQuoted(t *testing.T) {
	for _, address := range []string{"host=127.0.0.1 password=hunter zebra", "host=127.0.0.1;password=hunter2zebra", "host=127.0.0.1 password='hunter2zebra"} {
		term := newTerminal(t, clouds.CloudWatch)
		assert.Equal(t, 1, term.run("check", "--fleet=orders", "--source=river", "--store-url="+address))
		assert.Contains(t, term.stderr.String(), "separate its settings with spaces", address)
		assertNoSecret(t, term)
	}
}

func TestNoOtherSettingTakesAStoresURL(t *testing.T) {
	flags := listFlags(t)
	for _, address := range []string{
		"postgres://app:hunter2zebra@127.0.0.1/db",
		`"redis://:hunter zebra@127.0.0.1"`,
		"redis://:hunter" + strings.Repeat("x", 300) + "zebra@127.0.0.1", // a message would cut it before the @
		"postgres://127.0.0.1/db?password=hunter&zebra",
		"host=127.0.0.1 password=hunter2zebra",
	} {
		for _, s := range allSettings() {
			if s == storeURLSetting || s.isSwitch() {
				continue
			}
			term := newTerminal(t, clouds.CloudWatch)
			assert.Equal(t, 1, term.run(append(flags, "check", "--"+s.flag, address)...))
			assert.Contains(t, term.stderr.String(), s.String()+" looks like a store's URL")
			assert.Zero(t, term.cloud.Traffic().Requests)
			assertNoSecret(t, term)
		}
	}
}

func TestOrdinaryValuesAreNotTakenForAStoresURL(t *testing.T) {
	for _, value := range []string{
		"https://sqs.eu-west-1.amazonaws.com/123456789012/mail", "http://127.0.0.1:9324/queue/mail", "reset-password",
		"SELECT * FROM dblink('host=db password=x', 'TABLE depths') AS d(queue text, queued int)",
	} {
		assert.NotRegexp(t, connectionString, value)
	}
}
