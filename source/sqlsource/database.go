package sqlsource

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/scalesignal/scalesignal/source/internal/deadline"
)

// A querier is a connection or a transaction.
type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// eachRow runs one of the package's own queries.
func eachRow(ctx context.Context, db querier, query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return fmt.Errorf("running the query: %w", err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return fmt.Errorf("reading a row: %w", err)
		}
	}
	if err := rows.Err(); err != nil {
		return fmt.Errorf("reading the rows: %w", err)
	}
	return nil
}

// A database runs a source's query, with the safeguards that its kind of server allows.
type database struct {
	pool       *sql.DB
	isPostgres atomic.Pointer[bool] // nil until the server has said
	postgres   postgres
}

// read may call query more than once. Its answer stands only if read returns no error.
func (d *database) read(ctx context.Context, query func(querier) error) (doubts []string, err error) {
	const attempts = 3 // as in database/sql, which does not retry on a connection that was asked for
	for range attempts {
		if doubts, err = d.readOnce(ctx, query); !errors.Is(err, driver.ErrBadConn) {
			break
		}
	}
	return doubts, err
}

func (d *database) readOnce(ctx context.Context, query func(querier) error) (doubts []string, err error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	if d.isPostgres.Load() == nil {
		is, err := isPostgres(ctx, conn)
		if err != nil {
			return nil, fmt.Errorf("asking which database this is: %w", err)
		}
		d.isPostgres.Store(&is)
	}
	if *d.isPostgres.Load() {
		return d.postgres.read(ctx, conn, query)
	}
	return []string{"The database does not say that it is PostgreSQL, so a stale replica or hidden rows would go unnoticed."}, query(conn)
}

func (d *database) connect(ctx context.Context) (*sql.Conn, error) {
	ctx, cancel := deadline.Early(ctx)
	defer cancel()
	conn, err := d.pool.Conn(ctx)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("got no connection in time: if jobs can hold all of this pool, give the source a connection of its own: %w", err)
	case err != nil:
		return nil, fmt.Errorf("connecting: %w", err)
	}
	return conn, nil
}

// isPostgres asks the server, since a driver may be wrapped, or speak to another database in PostgreSQL's protocol.
func isPostgres(ctx context.Context, conn *sql.Conn) (bool, error) {
	var version, rowSecurity string
	err := conn.QueryRowContext(ctx, `SELECT version(), current_setting('row_security')`).Scan(&version, &rowSecurity)
	switch {
	case err == nil:
		return strings.HasPrefix(version, "PostgreSQL"), nil
	case isPassing(err):
		return false, err
	case conn.PingContext(ctx) != nil:
		return false, err
	}
	return false, nil // the connection works, so the question was refused
}

// isPassing reports whether a server's error is transient, and not a refusal of the statement.
func isPassing(err error) bool {
	state := sqlState(err)
	for _, prefix := range []string{"08", "26", "40", "53", "55", "57", "42P05"} { // 26 and 42P05: a pooler mixed up prepared statements
		if strings.HasPrefix(state, prefix) {
			return true
		}
	}
	return false
}

// sqlState is empty for an error that has none. Both pgx and lib/pq give one.
func sqlState(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}
