package ecsprotecttest

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// replyDelay is how long the fault Delay keeps a reply back.
const replyDelay = 30 * time.Second

type answer struct {
	status int
	body   []byte
}

// A server carries requests to a handler, on loopback or in memory, and loses or delays its answers.
type server struct {
	handle   func(*http.Request, []byte, sinktest.Fault) answer
	url      string
	client   *http.Client
	open     context.Context
	close    func()
	requests atomic.Int64
	fault    atomic.Pointer[sinktest.Fault]
}

func serve(handle func(*http.Request, []byte, sinktest.Fault) answer, inMemory bool) *server {
	open, cancel := context.WithCancel(context.Background())
	s := &server{handle: handle, open: open, close: cancel, url: "https://in-memory.invalid"}
	s.fault.Store(new(sinktest.NoFault))
	if s.client = (&http.Client{Transport: s}); !inMemory {
		listener := httptest.NewServer(s)
		s.url, s.client, s.close = listener.URL, listener.Client(), func() { cancel(); listener.Close() }
	}
	return s
}

func (s *server) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		body, _ = io.ReadAll(request.Body) // the handler refuses a body that is cut short
	}
	ctx := request.Context()
	if s.open.Err() != nil {
		return nil, &net.OpError{Op: "dial", Net: "tcp", Err: syscall.ECONNREFUSED}
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	s.requests.Add(1)
	fault := *s.fault.Load()
	result := s.handle(request, body, fault)
	if fault == sinktest.Delay {
		select {
		case <-time.After(replyDelay):
		case <-ctx.Done():
		case <-s.open.Done():
			fault = sinktest.LoseReply
		}
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if fault == sinktest.LoseReply {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{
		StatusCode: result.status, Status: http.StatusText(result.status), Request: request,
		Body: io.NopCloser(bytes.NewReader(result.body)), ContentLength: int64(len(result.body)),
	}, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	response, err := s.RoundTrip(request)
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to break the connection
	}
	defer response.Body.Close()
	w.WriteHeader(response.StatusCode)
	_, _ = io.Copy(w, response.Body) // a client that has gone needs no answer
}
