package rabbitsource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/scalesignal/scalesignal/internal/hangup"
)

const (
	exampleURL = "https://USER:PASSWORD@HOST:15671"
	// maxAnswerBytes has room for some 20,000 consumers of one queue.
	maxAnswerBytes = 4 << 20
	requestsAtOnce = 4
)

var (
	errNotFound  = errors.New("not found: check both names and the URL's path, and declare the queue before the fleet may scale to zero")
	errNotTheAPI = errors.New("the answer is not the management API's: check the URL's port and path")
)

// An api is the management API of one virtual host. Its errors quote neither the password nor an answer.
type api struct {
	client                  *http.Client
	base, host, virtualHost string
	user                    *url.Userinfo
}

func newAPI(client *http.Client, address, virtualHost string) (*api, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	switch {
	case err != nil || parsed.Host == "" || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@"):
		return nil, errors.New("Config.URL is malformed (it is not shown, as it may hold a password): use " + exampleURL +
			", and percent-encode any of / ? # @ % in the user or password")
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		return nil, errors.New("Config.URL is not HTTP: use the management API's, as in " + exampleURL + ", and not the workers' AMQP URL")
	case parsed.User.Username() == "":
		return nil, errors.New("Config.URL has no user: use " + exampleURL)
	}
	prefix := strings.TrimSuffix(strings.TrimRight(parsed.EscapedPath(), "/"), "/api")
	return &api{client: client, base: parsed.Scheme + "://" + parsed.Host + prefix + "/api", host: parsed.Hostname(), virtualHost: virtualHost, user: parsed.User}, nil
}

// get reads some columns of the queue or exchange that has the name, or of all.
func (a *api) get(ctx context.Context, kind, name, columns string, answer any) error {
	ctx, done := new(hangup.Line).Watch(ctx)
	defer done()
	address := strings.TrimSuffix(fmt.Sprintf("%s/%s/%s/%s", a.base, kind, url.PathEscape(a.virtualHost), url.PathEscape(name)), "/") + "?columns=" + columns
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	password, _ := a.user.Password()
	request.SetBasicAuth(a.user.Username(), password)
	response, err := a.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the long URL
	}
	if err != nil {
		return fmt.Errorf("asking the management API, whose port is 15672, or 15671 with TLS, by default: %w", err)
	}
	defer response.Body.Close()

	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	switch {
	case err != nil:
		return fmt.Errorf("reading the answer: %w", err)
	case response.StatusCode != http.StatusOK:
		return refusal(response.StatusCode, string(body))
	case json.Unmarshal(body, answer) != nil:
		return errNotTheAPI
	}
	return nil
}

func refusal(status int, body string) error {
	switch {
	case status == http.StatusNotFound:
		return errNotFound
	case status != http.StatusUnauthorized:
		return fmt.Errorf("the answer is %d %s: check the URL, the broker's log and any proxy before it", status, http.StatusText(status))
	case strings.Contains(body, "Not management user"):
		return errors.New(`the user may not use the management API: give it the tag "management"`)
	case strings.Contains(body, "virtual host"):
		return errors.New(`the user may not see the virtual host: give it a permission entry there, for which "^$" three times is enough`)
	}
	return errors.New(`the login was refused: check the user and password; "guest" works only on the broker's own host`)
}

// inParallel asks about each name, a few at a time, and stops at the first error.
func inParallel(ctx context.Context, names []string, ask func(ctx context.Context, i int, name string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for i, name := range names {
		group.Go(func() error { return ask(ctx, i, name) })
	}
	return group.Wait()
}
