package ecsapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
)

const maxMetadataBytes = 1 << 20

// metadata is what the agent tells a task of itself. Reading it costs no call to the API.
type metadata struct {
	Cluster, TaskARN string
	Containers       []container
}

type container struct{ Health struct{ Status string } }

func (m metadata) unhealthy() bool {
	return slices.ContainsFunc(m.Containers, func(c container) bool { return c.Health.Status == "UNHEALTHY" })
}

func readMetadata(ctx context.Context, client *http.Client, uri string) (task metadata, err error) {
	if uri == "" {
		return task, errors.New("ECS_CONTAINER_METADATA_URI_V4 is not set: run in an ECS task, with agent 1.39 or later")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(uri, "/")+"/task", nil)
	if err != nil {
		return task, fmt.Errorf("ECS_CONTAINER_METADATA_URI_V4: %w", err)
	}
	response, err := client.Do(request)
	if err != nil {
		return task, fmt.Errorf("no answer from the ECS agent: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return task, fmt.Errorf("the ECS agent answered HTTP %d for the task's metadata", response.StatusCode)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxMetadataBytes)).Decode(&task); err != nil {
		return task, fmt.Errorf("reading the task's metadata: %w", err)
	}
	return task, nil
}
