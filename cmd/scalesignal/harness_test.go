package main

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
	"github.com/scalesignal/scalesignal/sink/sinktest"
)

// A terminal runs commands whose sink is the real one for a fake cloud, so none looks for credentials.
type terminal struct {
	t              *testing.T
	cloud          clouds.Cloud
	platform       platform
	stdout, stderr transcript
}

func newTerminal(t *testing.T, start func(sinktest.Config) clouds.Cloud) *terminal {
	for _, s := range allSettings() {
		t.Setenv(s.variable, "") // also undoes what flags set
	}
	for _, variable := range []string{"PORT", "SCALESIGNAL_INSTANCE", sizeTokenVariable, "PGPASSWORD", "PGSERVICE"} {
		t.Setenv(variable, "")
	}
	term := &terminal{t: t, cloud: start(sinktest.Config{InMemory: true})}
	t.Cleanup(term.cloud.Close)
	term.platform.openSink = func(context.Context) (cloudSink, error) {
		sink, err := term.cloud.NewSink()
		return sink.(cloudSink), err
	}
	return term
}

func (term *terminal) run(args ...string) (status int) {
	return term.runUntil(term.t.Context(), args...)
}

func (term *terminal) runUntil(ctx context.Context, args ...string) (status int) {
	root := newRootCommand(term.platform)
	root.SetArgs(args)
	root.SetOut(&term.stdout)
	root.SetErr(&term.stderr)
	return execute(ctx, root)
}

// watchUntil runs the watcher until its log has the text, and returns its exit status.
func (term *terminal) watchUntil(text string, args ...string) (status int) {
	ctx, stop := context.WithCancel(term.t.Context())
	defer stop()
	term.stderr.onWrite = func(line string) {
		if strings.Contains(line, text) {
			stop()
		}
	}
	return term.runUntil(ctx, append([]string{"run"}, args...)...)
}

type transcript struct {
	mu      sync.Mutex
	text    bytes.Buffer
	onWrite func(string)
}

func (w *transcript) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.onWrite != nil {
		w.onWrite(string(p))
	}
	return w.text.Write(p)
}

func (w *transcript) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.text.String()
}

func serveOnLoopback(t *testing.T, handle func(net.Conn)) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// echoingPostgres refuses every login, and quotes the password in doing so.
func echoingPostgres(t *testing.T) (address string) {
	return serveOnLoopback(t, func(conn net.Conn) {
		backend := pgproto3.NewBackend(conn, conn)
		if _, err := backend.ReceiveStartupMessage(); err != nil {
			return
		}
		backend.Send(&pgproto3.AuthenticationCleartextPassword{})
		_ = backend.Flush()
		message, _ := backend.Receive()
		if login, ok := message.(*pgproto3.PasswordMessage); ok {
			backend.Send(&pgproto3.ErrorResponse{Severity: "FATAL", Code: "28P01", Message: "refused " + login.Password})
			_ = backend.Flush()
		}
	})
}
