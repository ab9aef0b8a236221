// Package moto runs moto, an emulator of AWS, for the length of a test.
package moto

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudwatch"
	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"

	"github.com/scalesignal/scalesignal/internal/testenv"
)

// Start returns the URL of a proxy to moto that adds what it lacks: CloudWatch's CBOR protocol, an ECS service's
// zone rebalancing, and the listing of a scalable target's tags, of which the module sets none.
func Start(t testing.TB) string {
	t.Helper()
	moto := &url.URL{Scheme: "http", Host: testenv.Moto(t)}
	proxy := httputil.NewSingleHostReverseProxy(moto)
	rebalancing := map[any]any{} // by the service's name
	var oneAtATime sync.Mutex    // moto has answered 500 to a service's first requests when they came together
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		switch {
		case r.Header.Get("X-Amz-Target") == "AnyScaleFrontendService.ListTagsForResource":
			_, _ = io.WriteString(w, "{}")
		case r.Header.Get("Smithy-Protocol") == "rpc-v2-cbor":
			if err := relayAsJSON(w, r, moto.String()); !assert.NoError(t, err, r.URL.Path) {
				w.WriteHeader(http.StatusBadRequest)
			}
		case strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".CreateService"):
			body, _ := io.ReadAll(r.Body) // moto refuses what is cut short
			var input map[string]any
			assert.NoError(t, json.Unmarshal(body, &input))
			rebalancing[input["serviceName"]], r.Body = input["availabilityZoneRebalancing"], io.NopCloser(bytes.NewReader(body))
			proxy.ServeHTTP(w, r)
		case strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".DescribeServices"):
			answer := httptest.NewRecorder()
			proxy.ServeHTTP(answer, r)
			var output map[string]any
			assert.NoError(t, json.Unmarshal(answer.Body.Bytes(), &output))
			services, _ := output["services"].([]any)
			for _, service := range services {
				service := service.(map[string]any)
				service["availabilityZoneRebalancing"] = rebalancing[service["serviceName"]]
			}
			w.WriteHeader(answer.Code)
			assert.NoError(t, json.NewEncoder(w).Encode(output))
		default:
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func relayAsJSON(w http.ResponseWriter, r *http.Request, moto string) error {
	operation := path.Base(r.URL.Path)
	method, ok := reflect.TypeFor[*cloudwatch.Client]().MethodByName(operation)
	if !ok {
		return fmt.Errorf("CloudWatch has no operation %s", operation)
	}
	input, err := cborToJSON(r)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, moto, bytes.NewReader(input))
	if err != nil {
		return err
	}
	request.Header = http.Header{
		"Authorization": r.Header["Authorization"], // moto reads the service and the region from it
		"Content-Type":  {"application/x-amz-json-1.0"},
		"X-Amz-Target":  {"GraniteServiceVersion20100801." + operation},
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	output := map[string]any{}
	if err := json.NewDecoder(response.Body).Decode(&output); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("moto answered %s: %w", response.Status, err)
	}

	w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
	w.Header()["X-Amzn-Query-Error"] = response.Header["X-Amzn-Query-Error"]
	w.WriteHeader(response.StatusCode)
	return cbor.NewEncoder(w).Encode(retype(output, method.Type.Out(0)))
}

func cborToJSON(r *http.Request) (_ []byte, err error) {
	body := r.Body
	if strings.Contains(r.Header.Get("Content-Encoding"), "gzip") {
		if body, err = gzip.NewReader(body); err != nil {
			return nil, err
		}
	}
	mode, err := cbor.DecOptions{DefaultMapType: reflect.TypeFor[map[string]any]()}.DecMode()
	if err != nil {
		return nil, err
	}
	var input any
	if err := mode.NewDecoder(body).Decode(&input); err != nil {
		return nil, err
	}
	return json.Marshal(input)
}

// retype tells JSON's numbers apart as CBOR does, by the SDK's own type for the value.
func retype(value any, sdk reflect.Type) any {
	if sdk.Kind() == reflect.Pointer {
		sdk = sdk.Elem()
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if field, ok := sdk.FieldByName(name); ok {
				value[name] = retype(member, field.Type)
			}
		}
	case []any:
		for i, element := range value {
			value[i] = retype(element, sdk.Elem())
		}
	case float64:
		if sdk == reflect.TypeFor[time.Time]() {
			return cbor.Tag{Number: 1, Content: value}
		}
		if sdk.Kind() != reflect.Float64 {
			return int64(value)
		}
	}
	return value
}
