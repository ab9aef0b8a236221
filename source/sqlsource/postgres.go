package sqlsource

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
)

const insufficientPrivilege = "42501"

// postgres runs a query so that PostgreSQL shows it every job, or fails. It leaves nothing set on the
// connection, which a pooler may give to someone else.
type postgres struct {
	underPolicies atomic.Bool // the last read met row-level security that hides nothing
}

func (p *postgres) read(ctx context.Context, conn *sql.Conn, query func(querier) error) (doubts []string, err error) {
	if !p.underPolicies.Load() {
		// With row_security off, a query that a policy would apply to is an error.
		doubts, err = transact(ctx, conn, "off", func(tx *sql.Tx) error { return query(tx) })
		if sqlState(err) != insufficientPrivilege {
			return doubts, err
		}
	}
	doubts, err = transact(ctx, conn, "on", func(tx *sql.Tx) error {
		if err := query(tx); err != nil {
			return err
		}
		return requireOpenPolicies(ctx, tx)
	})
	p.underPolicies.Store(err == nil)
	return doubts, err
}

func transact(ctx context.Context, conn *sql.Conn, rowSecurity string, query func(*sql.Tx) error) (doubts []string, err error) {
	// At a stricter level, a table that was rewritten while the query waited for it looks empty.
	tx, err := conn.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
	if err != nil {
		return nil, fmt.Errorf("beginning a transaction: %w", err)
	}
	defer func() { _ = tx.Rollback() }() // the first error is the cause

	if _, err := tx.ExecContext(ctx, "SET LOCAL row_security = "+rowSecurity+"; SAVEPOINT "+beforeQuestions); err != nil {
		return nil, fmt.Errorf("setting row_security: %w", err)
	}
	server := standby{tx: tx}
	if err := server.requireCurrent(ctx); err != nil {
		return nil, err
	}
	if err := query(tx); err != nil {
		return nil, err
	}
	if err := tx.Commit(); err != nil {
		return nil, fmt.Errorf("ending the transaction: %w", err)
	}
	return server.doubts, nil
}

// The transaction's locks tell which tables it has read. A table hides no rows if a permissive policy for this user
// is plain "true", and no restrictive one is anything else. Finding no table means that the policy is a view owner's.
const openPoliciesQuery = `
SELECT coalesce(bool_and(open), false), coalesce(string_agg(relname, ', ') FILTER (WHERE NOT open), 'a table behind a view')
FROM pg_class, LATERAL (
	SELECT coalesce(bool_or(polpermissive AND shows_all) AND bool_and(polpermissive OR shows_all), false) AS open
	FROM pg_policy, LATERAL (SELECT pg_get_expr(polqual, polrelid) = 'true' AS shows_all) AS rule
	WHERE polrelid = pg_class.oid AND polcmd IN ('r', '*') AND polqual IS NOT NULL
		AND EXISTS (SELECT FROM unnest(polroles) AS role WHERE CASE role WHEN 0 THEN true ELSE pg_has_role(role, 'USAGE') END)
) AS policies
WHERE oid IN (SELECT relation FROM pg_locks WHERE pid = pg_backend_pid()) AND relrowsecurity AND row_security_active(oid)`

func requireOpenPolicies(ctx context.Context, tx *sql.Tx) error {
	var open bool
	var tables string
	if err := tx.QueryRowContext(ctx, openPoliciesQuery).Scan(&open, &tables); err != nil {
		return fmt.Errorf("row-level security applies, and its policies cannot be read: give this user BYPASSRLS: %w", err)
	}
	if !open {
		return fmt.Errorf("row-level security on %s may hide jobs: give this user BYPASSRLS, or a policy FOR SELECT USING (true)", tables)
	}
	return nil
}
