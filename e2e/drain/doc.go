// Package drain runs real workers under `scalesignal exec` on a fake ECS. Without the build tag "live" it runs only Sidekiq.
package drain
