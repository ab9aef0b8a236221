package main

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/cmd/internal/status"
	"github.com/scalesignal/scalesignal/core"
	"github.com/scalesignal/scalesignal/scrape"
)

// sizeTokenVariable has no flag, which other users of the machine could see.
const sizeTokenVariable = "SCALESIGNAL_SIZE_TOKEN" //nolint:gosec // a name, not a token

// A port is where the watcher answers HTTP, if its number is set. With a token it also tells the size, the status and the metrics.
type port struct{ number, sizeToken string }

func portFromEnv() (port, error) {
	p := port{strings.TrimSpace(os.Getenv("PORT")), strings.TrimSpace(os.Getenv(sizeTokenVariable))}
	switch {
	case p.sizeToken == "":
	case p.number == "":
		return port{}, fmt.Errorf("%s is set but PORT is not: set the port on which to answer GET /size, or unset the token", sizeTokenVariable)
	case targetWaitSetting.value() == "":
		return port{}, fmt.Errorf("%s is set but %s is not, so GET /size would have no size: set a target, or unset the token", sizeTokenVariable, targetWaitSetting)
	}
	return p, checkToken(p.sizeToken)
}

func checkToken(token string) error {
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf(`%s cannot be sent in a header: use printable ASCII with no spaces, and leave out "Bearer"`, sizeTokenVariable)
	}
	return nil
}

// newServer drops a client that goes quiet at any stage.
func (p port) newServer(sampler *core.Sampler, keeper *status.Keeper, sink cloudSink) (*http.Server, error) {
	routes := map[string]http.HandlerFunc{}
	if p.sizeToken != "" {
		metrics, err := scrape.New(sampler, scrape.Config{Token: p.sizeToken})
		if err != nil {
			return nil, err
		}
		routes["/metrics"] = metrics.ServeHTTP
		routes["/size"] = func(w http.ResponseWriter, _ *http.Request) { writeSize(w, sampler) }
		routes["/status"] = func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, keeper.Status()) }
		if asked, ok := sink.(*httpSink); ok {
			routes["/size"] = asked.noting(routes["/size"])
		}
	}
	return &http.Server{
		Handler: p.handler(routes), ReadTimeout: 5 * time.Second,
		WriteTimeout: 45 * time.Second, // longer than any read of the store
		IdleTimeout:  75 * time.Second, // longer than the pause between a scaler's or a scraper's requests
	}, nil
}

func (p port) handler(routes map[string]http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch route := routes[r.URL.Path]; {
		case route == nil:
			fmt.Fprintln(w, "ok") // only that the process is alive: restarting a watcher would not mend its store
		case !p.authorizes(r):
			w.Header().Set("WWW-Authenticate", "Bearer")
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			w.Header().Set("Allow", "GET, HEAD")
			w.WriteHeader(http.StatusMethodNotAllowed)
		default:
			route(w, r)
		}
	}
}

// authorizes compares digests, so that its time reveals neither the token nor the token's length.
func (p port) authorizes(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	got, want := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(p.sizeToken))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && strings.EqualFold(scheme, "Bearer")
}

// writeSize leaves "instances" out when there is no size, so that no reader can take that for 0.
func writeSize(w http.ResponseWriter, sampler *core.Sampler) {
	if size, known := sampler.Size(); known {
		writeJSON(w, http.StatusOK, size)
	} else {
		writeJSON(w, http.StatusServiceUnavailable, map[string]string{"error": "there is no size: GET /status says why"})
	}
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
}
