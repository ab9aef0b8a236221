#!/usr/bin/env bash
# Runs the tests of the library, the command and both middleware modules. Arguments go to "go test".
cd "$(dirname "$0")" || exit
status=0
for module in . middleware/asynq middleware/river; do
  # Go would keep a result in which tests were skipped, although their server has been installed since.
  go test -C "$module" -count=1 "$@" ./... || status=1
done
e2e/install-tools.sh --missing
exit "$status"
