package metricmath

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
)

// Metric math is nearly a subset of Go's expressions, so Go's parser reads it, with AND and OR respelled
// and each id prefixed in case it is a keyword. foreign matches what Go allows and metric math does not.
var (
	foreign = regexp.MustCompile(`[^\w\s.,()+\-*/<>=!&|]|/[/*]|,\s*\)|\.\.\.|\b\d[\d.]*[^\d\W]|\b_`)
	word    = regexp.MustCompile(`\b[A-Za-z]\w*|\s`)
)

const idPrefix = "_"

func asGo(word string) string {
	switch {
	case word == "AND":
		return "&&"
	case word == "OR":
		return "||"
	case strings.TrimSpace(word) == "":
		return " "
	}
	return idPrefix + word
}

type compiler struct {
	request Request
	terms   map[string]term
	open    map[string]bool // ids whose compilation has begun
}

func (c *compiler) resolve(id string) (term, error) {
	if t, ok := c.terms[id]; ok {
		return t, nil
	}
	text, ok := c.request.Expressions[id]
	if !ok {
		return term{}, fmt.Errorf("unknown id %q", id)
	}
	if c.open[id] {
		return term{}, fmt.Errorf("%s refers to itself", id)
	}
	c.open[id] = true
	t, err := c.parse(text)
	if err != nil {
		return term{}, fmt.Errorf("%s = %s: %w", id, text, err)
	}
	c.terms[id] = t
	return t, nil
}

func (c *compiler) parse(text string) (term, error) {
	if found := foreign.FindString(text); found != "" {
		return term{}, fmt.Errorf("unsupported syntax %q", found)
	}
	tree, err := parser.ParseExpr(word.ReplaceAllStringFunc(text, asGo))
	if err != nil {
		return term{}, fmt.Errorf("bad syntax: %w", err)
	}
	t, err := c.compile(tree)
	if err == nil && !t.series {
		err = errors.New("the result is a scalar, not a series")
	}
	return t, err
}

func (c *compiler) compile(node ast.Expr) (term, error) {
	switch node := node.(type) {
	case *ast.ParenExpr:
		return c.compile(node.X)
	case *ast.Ident:
		return c.resolve(strings.TrimPrefix(node.Name, idPrefix))
	case *ast.BasicLit:
		value, err := strconv.ParseFloat(node.Value, 64)
		return scalar(value), err
	case *ast.UnaryExpr:
		if node.Op == token.SUB {
			return c.binary(token.SUB, &ast.BasicLit{Value: "0"}, node.X)
		}
	case *ast.BinaryExpr:
		if node.Op == token.LOR && (isAnd(node.X) || isAnd(node.Y)) {
			return term{}, errors.New("the precedence of AND and OR is not documented: add parentheses")
		}
		return c.binary(node.Op, node.X, node.Y)
	case *ast.CallExpr:
		if name, ok := node.Fun.(*ast.Ident); ok {
			args, err := c.compileAll(node.Args...)
			if err != nil {
				return term{}, err
			}
			return call(strings.TrimPrefix(name.Name, idPrefix), args)
		}
	}
	return term{}, errors.New("unsupported syntax")
}

func (c *compiler) binary(op token.Token, left, right ast.Expr) (term, error) {
	apply := operator(op)
	if apply == nil {
		return term{}, fmt.Errorf("unknown operator %s", op)
	}
	operands, err := c.compileAll(left, right)
	if err != nil {
		return term{}, err
	}
	return combine(operands[0], operands[1], apply, c.request.Dense), nil
}

func (c *compiler) compileAll(nodes ...ast.Expr) (terms []term, err error) {
	terms = make([]term, len(nodes))
	for i, node := range nodes {
		if terms[i], err = c.compile(node); err != nil {
			return nil, err
		}
	}
	return terms, nil
}

func isAnd(node ast.Expr) bool {
	binary, ok := node.(*ast.BinaryExpr)
	return ok && binary.Op == token.LAND
}
