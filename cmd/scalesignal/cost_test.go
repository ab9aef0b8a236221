package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/internal/simulate/clouds"
)

func TestCostAsJSON(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("cost", "--json", "--instances=100", "--interval-seconds=30", "--price-cloudwatch-metric=0"))
	var report struct {
		Instances int
		Prices    map[string]any
		Estimates []map[string]any
		LeftOut   []string `json:"left_out"`
	}
	require.NoError(t, json.Unmarshal([]byte(term.stdout.String()), &report))
	assert.Equal(t, 100, report.Instances)
	assert.Equal(t, "2026-12-25", report.Prices["list_prices_as_of"])
	assert.NotEmpty(t, report.LeftOut)
	require.Len(t, report.Estimates, 4)
	assert.Subset(t, report.Estimates[0], map[string]any{"cloud": "cloudwatch", "backlog": false, "requests": 4_380_000.0, "dollars": 43.8})
	assert.Subset(t, report.Estimates[1], map[string]any{"cloud": "cloudwatch", "backlog": true, "dollars": 87.6})
}

func TestCostTellsYourPricesFromDatedOnes(t *testing.T) {
	term := newTerminal(t, clouds.CloudWatch)
	require.Zero(t, term.run("cost", "--price-azure-gb=2.99125"))
	assert.Contains(t, term.stdout.String(), "$2.99125 a GB in Log Analytics (yours;")
	assert.Contains(t, term.stdout.String(), "$0.30 a CloudWatch metric a month (as of 2026-12-25;")
}

func TestTheDocumentedCostsAreCurrent(t *testing.T) {
	page, err := os.ReadFile("../../docs/cost.md")
	require.NoError(t, err)
	rows := regexp.MustCompile("(?m)^\\| `(--instances .*)` \\| ([\\d., |]+) \\|\r?$").FindAllStringSubmatch(string(page), -1)
	require.NotEmpty(t, rows)
	for _, row := range rows {
		term := newTerminal(t, clouds.CloudWatch)
		require.Zero(t, term.run(strings.Fields("cost "+row[1])...))
		assert.Equal(t, strings.Split(row[2], " | "), regexp.MustCompile(`(?m)[\d,]+\.\d\d$`).FindAllString(term.stdout.String(), -1), row[1])
	}
}
