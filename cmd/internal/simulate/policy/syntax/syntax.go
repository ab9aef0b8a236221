// Package syntax splits PromQL and KQL into tokens for their models' parsers.
package syntax

import (
	"fmt"
	"regexp"
	"strings"
)

var token = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[\w.:]+|[<>=!]=|\S`)

// Tokens is what remains of a query. Past the end, every token is "".
type Tokens []string

// Split returns all of a query's tokens.
func Split(query string) Tokens { return token.FindAllString(query, -1) }

// Peek returns the token that is so many places ahead.
func (t *Tokens) Peek(ahead int) string {
	if ahead >= len(*t) {
		return ""
	}
	return (*t)[ahead]
}

// Next takes a token.
func (t *Tokens) Next() string {
	next := t.Peek(0)
	*t = (*t)[min(1, len(*t)):]
	return next
}

// Accept takes the next token if it is this one.
func (t *Tokens) Accept(token string) bool {
	found := t.Peek(0) == token
	if found {
		t.Next()
	}
	return found
}

// Expect takes the next token, and panics unless it is this one.
func (t *Tokens) Expect(token string) {
	if !t.Accept(token) {
		panic(fmt.Sprintf("the model wants %q before %.100q", token, strings.Join(*t, " ")))
	}
}
