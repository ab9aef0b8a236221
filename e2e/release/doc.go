// Package release fails when something that the latest release offered has gone or changed: its Go API, its
// command, or its Terraform modules. What it offered is read from the release itself, never from a list.
// The breaks that are intended stand in breaks_test.go.
package release
