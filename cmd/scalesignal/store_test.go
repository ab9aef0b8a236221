package main

import (
	"context"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/core"
)

func TestSourcesDoNotClash(t *testing.T) {
	var words []string
	for _, source := range sources() {
		words = append(words, "source "+source.name)
	}
	for _, s := range allSettings() {
		words = append(words, s.flag, s.variable)
	}
	for i, word := range words {
		assert.NotContains(t, words[:i], word)
	}
}

func TestHelpDerivesFromTheSources(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("run", "--help"))
	for _, source := range sources() {
		assert.Regexp(t, `--source .* `+source.name+`[, ]`, term.stdout.String())
		for _, s := range source.settings {
			assert.Regexp(t, `--`+s.flag+` .* `+source.name+`[,:] .*\[`+s.variable+`\]`, term.stdout.String())
		}
	}
}

func TestAParameterThatTheDriverRefusesIsNamed(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://app:hunter2zebra@127.0.0.1:1?sslmode=always":                                "sslmode",
		"postgres://app:hunter&zebra@127.0.0.1:1/db?application_name=a&pool_max_conns=x&port=1": "pool_max_conns",
		"postgres://127.0.0.1:1/db?sslrootcert=missing.pem&password=hunter2zebra":               "sslrootcert",
		"rediss://:hunter2zebra@127.0.0.1:1/0?ssl_cert_reqs=none":                               "ssl_cert_reqs",
		"redis://127.0.0.1:1?master_name=a&family=6":                                            "family",
		"redis://127.0.0.1:1/2?cluster=true":                                                    "cluster",
	} {
		term, source := newTerminal(t, clouds.CloudWatch), "asynq"
		if strings.HasPrefix(address, "postgres") {
			source = "river"
		}
		assert.Equal(t, 1, term.run("check", "--fleet=orders", "--source="+source, "--store-url="+address))
		assert.Contains(t, term.stderr.String(), `has the parameter "`+want+`"`)
		assertNoSecret(t, term)
	}
}

func TestAnAuthorityWithoutTLSIsRefused(t *testing.T) {
	_, authority := serveTLS(t)
	for want, flags := range map[string][]string{
		"use sslmode=verify-full": {"--source=river", "--store-url=postgres://127.0.0.1:1?sslmode=disable"},
		"begin it with rediss://": {"--source=asynq", "--store-url=redis://127.0.0.1:1"},
	} {
		term := newTerminal(t, clouds.CloudWatch)
		assert.Equal(t, 1, term.run(append(flags, "check", "--fleet=orders", "--store-ca="+authority)...))
		assert.Contains(t, term.stderr.String(), want)
	}
}

func TestAnHTTPStoreTrustsItsAuthority(t *testing.T) {
	address, authority := serveTLS(t)
	read := func(address, authority string) error {
		t.Setenv(storeURLSetting.variable, address)
		t.Setenv(storeCASetting.variable, authority)
		store, err := onHTTP("the API", "https://HOST", func(client *http.Client, address *url.URL, _ []string) (core.Source, error) {
			return core.SourceFunc(func(context.Context) ([]core.QueueDepth, error) {
				response, err := client.Get(address.String())
				if err != nil {
					return nil, err
				}
				return nil, response.Body.Close()
			}), nil
		})(t.Context(), nil)
		if err != nil {
			return err
		}
		_, err = store.Depth(t.Context())
		return err
	}
	for _, lineEnd := range []string{"\n", "\r\n", "\n    ", " ", `\n`, `\r\n`} {
		require.NoError(t, read(address, strings.ReplaceAll(authority, "\n", lineEnd)), "%q", lineEnd)
	}
	require.NoError(t, read(address, "\ufeffsubject=Acme\n"+authority+authority))
	require.ErrorContains(t, read(address, ""), "set SCALESIGNAL_STORE_CA")
	require.ErrorContains(t, read(address, "certs/ca.pem"), "not its name")
	require.ErrorContains(t, read(address, authority+authority[:200]), "certificate 2 of SCALESIGNAL_STORE_CA (--store-ca) is cut short")
	require.ErrorContains(t, read(strings.Replace(address, "https", "http", 1), authority), "begin it with https://")
}

func serveTLS(t *testing.T) (address, authority string) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}
