// Package release names this module and its version.
package release

const (
	// Module is the import path of the module.
	Module = "github.com/scalesignal/scalesignal"
	// Version matches the newest heading of CHANGELOG.md.
	Version = "0.3.0"
	// MetricPrefix comes before the catalog's names in OpenTelemetry and Prometheus.
	MetricPrefix = "scalesignal."
)
