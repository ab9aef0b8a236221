package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/scalesignal/scalesignal/cmd/internal/status"
)

const (
	statusTimeout  = 10 * time.Second
	maxStatusBytes = 16 << 20
)

func newStatusCommand() *cobra.Command {
	var address string
	var o output
	command := &cobra.Command{
		Use:   "status --url URL",
		Short: "Ask a watcher why its fleet is this size, and whether the target is being met",
		Long: "Prints the size and its reason, the wait, each estimate with its origin, and the standing warnings.\n" +
			"It takes the watcher's token from " + sizeTokenVariable + ", and exits with 0 if the watcher answered.",
		Example: "  scalesignal status --url http://localhost:8080 --html status.html",
		Args:    noArguments,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := o.checkPage(); err != nil {
				return err
			}
			s, err := fetchStatus(command.Context(), address, strings.TrimSpace(os.Getenv(sizeTokenVariable)))
			if err != nil {
				return err
			}
			return o.print(s, command.OutOrStdout())
		},
	}
	command.Flags().StringVar(&address, "url", "", "where the watcher answers, as in http://localhost:8080")
	o.addFlags(command)
	return command
}

// An answer keeps the watcher's own JSON, which may have keys that this release does not know.
type answer struct {
	status.Status
	raw json.RawMessage
}

func (a answer) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(a.raw)
}

func fetchStatus(ctx context.Context, address, token string) (a answer, err error) {
	target, err := statusURL(address)
	if err != nil {
		return a, err
	}
	if token == "" {
		return a, fmt.Errorf("%s is not set: use the watcher's token", sizeTokenVariable)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err = cmp.Or(err, checkToken(token)); err != nil {
		return a, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	// A redirect would hand the token to whatever it names.
	client := http.Client{Timeout: statusTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return a, fmt.Errorf("cannot reach the watcher: %w; check --url, and that the watcher runs with PORT", err)
	}
	defer response.Body.Close()
	a.raw, err = io.ReadAll(io.LimitReader(response.Body, maxStatusBytes))
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return a, fmt.Errorf("%s refused the token: set %s to the watcher's", target, sizeTokenVariable)
	case response.StatusCode != http.StatusOK:
		return a, fmt.Errorf("%s answered %d %s: check --url, and whether it needs https", target, response.StatusCode, http.StatusText(response.StatusCode))
	case err != nil:
		return a, fmt.Errorf("reading %s: %w", target, err)
	case json.Unmarshal(a.raw, &a.Status) != nil || a.Fleet == "":
		return a, fmt.Errorf("%s gave no status: check --url, and that the watcher is of release 0.3.0 or later and runs with %s", target, sizeTokenVariable)
	}
	return a, nil
}

// statusURL takes the watcher's address, or that of any of its routes.
func statusURL(address string) (*url.URL, error) {
	target, err := url.Parse(strings.TrimSpace(address))
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" || target.User != nil || target.RawQuery != "" {
		return nil, errors.New("give the watcher's address with --url, as in --url http://localhost:8080, with no password or query")
	}
	path := strings.TrimRight(target.Path, "/")
	for _, route := range []string{"/status", "/size", "/metrics"} {
		path = strings.TrimSuffix(path, route)
	}
	return &url.URL{Scheme: target.Scheme, Host: target.Host, Path: path + "/status"}, nil
}
