//go:build live

package fleet

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/scalesignal/scalesignal/cmd/e2e/internal/tf"
)

// A plan is what the provider would send to AWS.
type plan struct {
	watcher container
	bounds  struct {
		Min int `json:"min_capacity"`
		Max int `json:"max_capacity"`
	}
	alarms []*alarm
}

type container struct {
	Command     []string
	Environment []struct{ Name, Value string }
	Secrets     []struct{ Name, ValueFrom string }
}

func planModule(t *testing.T, inputs tf.Vars) (p plan) {
	noAWS := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the plan called AWS: %s", r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer noAWS.Close()
	values := tf.Init(t, "terraform/ecs", tf.Config{Env: []string{"AWS_ENDPOINT_URL=" + noAWS.URL}, Files: map[string]string{"provider.tf": `
		provider "aws" {
		  region                      = "eu-west-1"
		  access_key                  = "testing"
		  secret_key                  = "testing"
		  skip_metadata_api_check     = true
		  skip_credentials_validation = true
		  skip_requesting_account_id  = true
		}`}}).Plan(t, inputs)

	var task struct {
		Containers string `json:"container_definitions"`
	}
	values.Resource(t, "aws_ecs_task_definition.watcher[0]", &task)
	var containers []container
	require.NoError(t, json.Unmarshal([]byte(task.Containers), &containers))
	require.Len(t, containers, 1)
	p.watcher = containers[0]
	values.Resource(t, "aws_appautoscaling_target.this[0]", &p.bounds)

	// A plan has no ARNs, so an alarm is paired with its policy by their key.
	for address := range values.Resources {
		if key, ok := strings.CutPrefix(address, "aws_appautoscaling_policy."); ok {
			a := &alarm{}
			values.Resource(t, address, &a.policy)
			values.Resource(t, "aws_cloudwatch_metric_alarm."+key, a)
			p.alarms = append(p.alarms, a)
		}
	}
	require.NotEmpty(t, p.alarms)
	return p
}

// environment is the container's, with the secrets' values by their ARNs, as ECS would set it.
func (c container) environment(t *testing.T, secrets map[string]string) (variables []string) {
	for _, variable := range c.Environment {
		variables = append(variables, variable.Name+"="+variable.Value)
	}
	for _, secret := range c.Secrets {
		require.Contains(t, secrets, secret.ValueFrom)
		variables = append(variables, secret.Name+"="+secrets[secret.ValueFrom])
	}
	return variables
}
