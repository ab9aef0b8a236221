.PHONY: bench figures figures-quick kubernetes live loop test e2e tools

test:
	./test.sh

e2e: tools
	cd e2e && go test -count=1 -timeout 30m ./...

# Tests the sources on real workers and brokers. It waits out real expiries, so it takes minutes.
live: tools
	cd e2e && go test -tags live -count=1 -timeout 45m ./live/... ./drain

# Checks the simulator's goals on many seeds, writes the manual's tables and pins a few seeds' results.
# TABLES="NAME..." runs only some.
figures:
	go test ./cmd/internal/simulate -run Pinned -update
	go run ./cmd/internal/figures $(TABLES)

# The same goals under the Wait policy on fewer seeds, for use while tuning. It writes nothing.
figures-quick:
	go run ./cmd/internal/figures -quick $(or $(TABLES),random wrong hard named)

# Holds the simulator to real River workers in a closed loop, and writes that table. It takes over ten minutes.
loop:
	@e2e/install-tools.sh postgresql
	cd e2e && go test -count=1 -v -parallel 12 -timeout 30m ./loop -loop

# Runs the chart and KEDA's own scaler on Kubernetes' real controllers, and logs the table of docs/kubernetes.md.
# It needs Linux, and takes half an hour.
kubernetes:
	@e2e/install-tools.sh postgresql helm kubernetes
	cd e2e && go test -tags live -count=1 -v -timeout 50m ./live/kubernetes -kubernetes

tools:
	@e2e/install-tools.sh

# Prints the figures of docs/performance.md.
bench:
	@e2e/install-tools.sh postgresql redis pgjobs
	cd e2e && go test -count=1 -v -run Heap -bench . -benchtime 1x ./bench
	cd e2e && go test -run '^$$' -tags live -bench . -benchtime 21x -timeout 30m ./live/pgjobs
	go test -run '^$$' -bench RedisHold -benchtime 21x ./source/redissource
	go test -run '^$$' -bench . ./core/internal/sizer
	go test -run '^$$' -bench 'TwoHours|TuneAnHour|Replay' -benchtime 1x ./cmd/...
