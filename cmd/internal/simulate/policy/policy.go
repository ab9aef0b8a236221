// Package policy reads each platform's scaling policy from its Terraform module or Helm chart, which is the policy's
// one home. The packages below it are models of the languages in which the clouds evaluate one.
package policy

import "github.com/scalesignal/scalesignal/terraform"

// ECS is what the ECS module gives CloudWatch and Application Auto Scaling. Times are in seconds.
type ECS struct {
	Metrics  map[string]Metric `json:"metrics"`
	Tracking Tracking          `json:"tracking"`
	Step     Step              `json:"step"`
	Wake     Wake              `json:"wake"`

	Bands      []Band `json:"bands"`
	BandPeriod int    `json:"band_period"`
	// Sleep takes the place of the first band at a minimum of 0. It has a period of a minute, and stops
	// the last task while its newest value is 0.
	Sleep Math `json:"sleep"`
}

// A Band is an alarm that is on while the published size is From or more, and under Below if it has one.
type Band struct {
	From  float64
	Below *float64
	Steps []struct {
		From float64
		Size int
	}
}

// SizeFor returns the size that the band's policy sets for a value, and whether the value is in the band.
func (b Band) SizeFor(value float64) (size int, within bool) {
	for _, step := range b.Steps {
		if step.From <= value {
			size = step.Size
		}
	}
	return size, value >= b.From && (b.Below == nil || value < *b.Below)
}

// A Metric is a statistic of one of the fleet's metrics.
type Metric struct{ Name, Stat string }

// Math is metric math on the ids of [ECS.Metrics].
type Math struct {
	Expressions map[string]string
	Result      string
}

// Tracking is a target tracking policy.
type Tracking struct {
	Math
	Target           float64
	ScaleOutCooldown int `json:"scale_out_cooldown"`
	ScaleInCooldown  int `json:"scale_in_cooldown"`
}

// A Step policy adds the largest of Rungs that is not above its value, or the first, if that value is above 0.
type Step struct {
	Math
	Period, Cooldown int
	Rungs            []int
}

// Wake sets off the step policy when its value is above 0 for so many minutes.
type Wake struct {
	Math
	Minutes int
}

// CloudRun is what the Cloud Run module gives CREMA.
type CloudRun struct {
	Trigger  struct{ Metadata Trigger } `json:"trigger"`
	Polling  int                        `json:"polling_seconds"`
	Behavior Behavior                   `json:"behavior"`
}

// A Trigger asks for its query's value over its threshold.
type Trigger struct {
	Query     string
	Threshold float64 `json:",string"`
}

// Behavior is that of Kubernetes' autoscaler.
type Behavior struct{ ScaleUp, ScaleDown Rules }

// Rules calm and limit one direction of scaling.
type Rules struct {
	StabilizationWindowSeconds int
	SelectPolicy               string
	Policies                   []Limit
	// Tolerance is the fraction off target that causes no resize, or nil for the cluster's own.
	Tolerance *float64 `json:",string"`
}

// A Limit is how far a fleet may move in a period. Its Type is "Percent" or "Pods".
type Limit struct {
	Type                 string
	Value, PeriodSeconds int
}

// ContainerApps is what the Container Apps module gives the app's scale rule.
type ContainerApps struct {
	Table    string  `json:"table"`
	Trigger  Trigger `json:"trigger"`
	Polling  int     `json:"polling_seconds"`
	Cooldown int     `json:"cooldown_seconds"`
	// AsksWatcher says that the rule reads the watcher's GET /size, and not the table.
	AsksWatcher bool `json:"asks_watcher"`
}

// ForECS evaluates terraform/ecs for its inputs, by name.
func ForECS(inputs map[string]any) (ECS, error) {
	return Evaluate[ECS](terraform.Modules(), "ecs", inputs)
}

// ForCloudRun evaluates terraform/cloudrun.
func ForCloudRun(inputs map[string]any) (CloudRun, error) {
	return Evaluate[CloudRun](terraform.Modules(), "cloudrun", inputs)
}

// ForContainerApps evaluates terraform/containerapps.
func ForContainerApps(inputs map[string]any) (ContainerApps, error) {
	return Evaluate[ContainerApps](terraform.Modules(), "containerapps", inputs)
}

// SizingEnvironment is the variables of the Wait policy that a module, by its folder, gives its samplers.
func SizingEnvironment(module string, inputs map[string]any) (map[string]string, error) {
	locals, err := Evaluate[struct {
		Environment map[string]string `json:"sizing_environment"`
	}](terraform.Modules(), module, inputs)
	return locals.Environment, err
}
