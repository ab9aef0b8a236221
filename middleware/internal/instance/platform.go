package instance

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/scalesignal/scalesignal/core"
)

// A platform is what a module's environment output tells of where the instance runs.
type platform struct {
	variable string // that only this platform's module sets
	sink     string
	// finish leaves time to unwind and for the last push, before SIGKILL comes.
	finish time.Duration
}

// platformFromEnv takes ECS and Container Apps to allow 30 seconds, their default. Cloud Run allows ten.
func platformFromEnv() platform {
	for _, p := range []platform{
		{"SCALESIGNAL_CLOUDWATCH_NAMESPACE", "cloudwatch", 20 * time.Second},
		{"SCALESIGNAL_GCM_PROJECT", "gcm", 3 * time.Second},
		{"SCALESIGNAL_AZURE_ENDPOINT", "azure", 20 * time.Second},
	} {
		if strings.TrimSpace(os.Getenv(p.variable)) != "" {
			return p
		}
	}
	return platform{finish: 20 * time.Second}
}

// check refuses an instance that the platform's autoscaler would never hear.
func (p platform) check(sinks []core.Sink) error {
	heard := slices.ContainsFunc(sinks, func(sink core.Sink) bool {
		named, ok := sink.(core.NamedSink)
		return ok && named.Name() == p.sink
	})
	if heard || p.sink == "" {
		return nil
	}
	return fmt.Errorf("scalesignal: the sink that %s asks for is not open: Config.Sink must be %s.Open", p.variable, p.sink)
}
