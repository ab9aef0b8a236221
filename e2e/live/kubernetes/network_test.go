//go:build live && linux

package kubernetes

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// A network stands for the cluster's DNS and kube-proxy. It is an HTTP proxy that takes SERVICE.NAMESPACE.svc:PORT to a ready watcher
// that the Service selects, and hangs up if there is none.
type network struct {
	api     *api
	kubelet *kubelet
	proxy   *httptest.Server
	client  *http.Client
	// scripted has an http.Handler for each namespace whose watcher a test stands in for.
	scripted sync.Map
}

func startNetwork(t *testing.T, api *api, kubelet *kubelet) *network {
	n := &network{api: api, kubelet: kubelet}
	n.proxy = httptest.NewServer(n)
	t.Cleanup(n.proxy.Close)
	n.client = &http.Client{Transport: &http.Transport{Proxy: func(*http.Request) (*url.URL, error) { return url.Parse(n.proxy.URL) }}}
	return n
}

func (n *network) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	service, namespace, _ := strings.Cut(strings.TrimSuffix(r.URL.Hostname(), ".svc"), ".")
	if handler, ok := n.scripted.Load(namespace); ok {
		handler.(http.Handler).ServeHTTP(w, r)
		return
	}
	address := n.endpoint(namespace, service, r.URL.Port())
	if address == nil {
		panic(http.ErrAbortHandler)
	}
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: *address})
	proxy.ErrorHandler = func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) }
	proxy.ServeHTTP(w, r)
}

func (n *network) endpoint(namespace, name, port string) (address *string) {
	var service struct {
		Spec struct {
			Selector map[string]string
			Ports    []struct {
				Port       int
				TargetPort string
			}
		}
	}
	if n.api.call(http.MethodGet, "/api/v1/namespaces/"+namespace+"/services/"+name, nil, &service) != nil || strconv.Itoa(service.Spec.Ports[0].Port) != port {
		return nil
	}
	for _, p := range n.kubelet.find(namespace, watcherImage) {
		selected := p.Spec.Containers[0].Ports[0].Name == service.Spec.Ports[0].TargetPort
		for label, value := range service.Spec.Selector {
			selected = selected && p.Metadata.Labels[label] == value
		}
		if address := p.address.Load(); selected && address != nil {
			return address
		}
	}
	return nil
}
