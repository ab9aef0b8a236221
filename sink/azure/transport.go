package azure

import (
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/scalesignal/scalesignal/internal/reply"
)

// limitedTransport cuts a reply short. A policy could not: the SDK downloads an error whole before any sees it.
type limitedTransport struct{ next policy.Transporter }

func (t limitedTransport) Do(request *http.Request) (*http.Response, error) {
	response, err := t.next.Do(request)
	if err == nil {
		reply.Limit(response)
	}
	return response, err
}

// newHTTPClient has the settings of the SDK's own, which it does not export. Its pings find a silent connection within two ticks.
func newHTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12, Renegotiation: tls.RenegotiateFreelyAsClient},
		TLSHandshakeTimeout: 10 * time.Second,
		IdleConnTimeout:     90 * time.Second,
		ForceAttemptHTTP2:   true,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
	}}
}
