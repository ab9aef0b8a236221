package testenv

import (
	"sync"
	"testing"
)

// SideBySide runs subtests at once and waits for them, whatever -parallel says. It is for those that mostly wait.
func SideBySide(t *testing.T, tests map[string]func(*testing.T)) {
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}
