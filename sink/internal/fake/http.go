package fake

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"syscall"

	"github.com/klauspost/compress/gzip"

	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// Reply is an HTTP service's answer.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// Handler answers a request whose body has been read. It stores nothing under a fault that refuses.
type Handler func(request *http.Request, body []byte, fault sinktest.Fault) Reply

// Serve serves handler until the cloud is closed, and returns its URL and a client that reaches it.
func (c *Cloud) Serve(handler Handler, tls bool) (string, *http.Client) {
	service := httpService{c, handler}
	if c.Config.InMemory {
		return "https://in-memory.invalid", &http.Client{Transport: service}
	}
	server := httptest.NewUnstartedServer(service)
	if tls {
		server.StartTLS()
	} else {
		server.Start()
	}
	c.OnClose(server.Close)
	return server.URL, server.Client()
}

type httpService struct {
	cloud  *Cloud
	handle Handler
}

func (s httpService) answer(ctx context.Context, request *http.Request) (Reply, bool) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		var err error
		if body, err = io.ReadAll(request.Body); err != nil {
			return Reply{}, false
		}
	}
	fault := s.cloud.Receive(len(body))
	reply := s.handle(request, body, fault)
	return reply, s.cloud.Replies(ctx, fault)
}

func (s httpService) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	reply, ok := s.answer(request.Context(), request)
	if !ok {
		panic(http.ErrAbortHandler) // net/http's way to break the connection
	}
	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.Status)
	_, _ = w.Write(reply.Body) // a client that has gone needs no answer
}

func (s httpService) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	select {
	case <-s.cloud.closed:
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	case <-ctx.Done():
		return nil, ctx.Err()
	default:
	}
	reply, ok := s.answer(ctx, request)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if !ok {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{
		StatusCode: reply.Status, Status: http.StatusText(reply.Status), Header: reply.Header, Request: request,
		Body: io.NopCloser(bytes.NewReader(reply.Body)), ContentLength: int64(len(reply.Body)),
	}, nil
}

// Inflate undoes the request's Content-Encoding. It stops one byte past limit.
func Inflate(request *http.Request, body []byte, limit int) ([]byte, error) {
	if request.Header.Get("Content-Encoding") != "gzip" {
		return body, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(reader, int64(limit)+1))
}
