// Package helm holds the chart for Kubernetes. Users install it with Helm; Go sees it so that
// `scalesignal simulate` runs the very settings that they deploy.
package helm

import _ "embed"

//go:embed scalesignal/following.yaml
var following string

// Following returns, as YAML, the part of the chart's ScaledObject that says how a fleet follows its size. Its keys may change.
func Following() string { return following }
