package policy

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/scalesignal/scalesignal/helm"
	"github.com/scalesignal/scalesignal/internal/settings"
)

// A ScaledObject is how KEDA and the HPA follow a metric. Times are in seconds.
type ScaledObject struct {
	PollingInterval, CooldownPeriod int
	// Behavior is nil if the object has none, which is not the same as one with every default.
	Behavior *Behavior
}

// ForKubernetes reads the chart's ScaledObject.
func ForKubernetes() (ScaledObject, error) {
	var (
		document map[string]any
		spec     struct {
			ScaledObject
			Advanced struct{ HorizontalPodAutoscalerConfig struct{ Behavior *Behavior } }
		}
	)
	err := yaml.Unmarshal([]byte(helm.Following()), &document)
	if err == nil {
		err = recode(document, &spec)
	}
	if err != nil {
		return ScaledObject{}, fmt.Errorf("reading the chart's following.yaml: %w", err)
	}
	spec.Behavior = spec.Advanced.HorizontalPodAutoscalerConfig.Behavior
	return spec.ScaledObject, nil
}

// ChartEnvironment is the variables that the chart gives its watcher for these values. Unlike a module, it adjusts none.
func ChartEnvironment(values map[string]any) map[string]string {
	environment := map[string]string{}
	for _, setting := range settings.All() {
		if value, given := values[setting.Name]; given {
			environment[setting.Variable] = fmt.Sprint(value)
		}
	}
	return environment
}
