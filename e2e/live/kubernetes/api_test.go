//go:build live && linux

package kubernetes

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
)

var errNotFound = errors.New("not found")

// An api calls the API server. Its few requests do not justify client-go, which all of CI would then compile.
type api struct {
	server, token string
	client        *http.Client
}

func newAPI(server, token string, authority *x509.CertPool) *api {
	return &api{server, token, &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: authority}, ForceAttemptHTTP2: true}}}
}

// call sends body and decodes the answer into result. Either may be nil. A PATCH merges.
func (a *api) call(method, path string, body, result any) error {
	answer, err := a.open(context.Background(), method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if result == nil {
		return nil
	}
	return json.NewDecoder(answer).Decode(result)
}

func (a *api) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var encoded bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&encoded).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.server+path, &encoded)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotFound {
		return nil, fmt.Errorf("%s %s: %w", method, path, errNotFound)
	}
	text, _ := io.ReadAll(response.Body)
	return nil, fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
}

func (a *api) secret(namespace, name, key string) (string, error) {
	var secret struct{ Data map[string][]byte }
	if err := a.call(http.MethodGet, "/api/v1/namespaces/"+namespace+"/secrets/"+name, nil, &secret); err != nil {
		return "", err
	}
	if secret.Data[key] == nil {
		return "", fmt.Errorf("the Secret %s has no key %s", name, key)
	}
	return string(secret.Data[key]), nil
}

type object = map[string]any
