// Package helm tests what the real Helm makes of the chart, with no cluster. e2e/live/kubernetes runs it on one.
package helm
