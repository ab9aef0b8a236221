package supervise

import (
	"bytes"
	"os"
	"regexp"
	"strconv"

	"golang.org/x/sys/unix"
)

// processTree lists each process's children. Processes come and go as it reads, so it passes over what it cannot.
func processTree() map[int][]int {
	children := map[int][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// The state and the parent follow the name, which is in brackets and may hold anything.
		stat := readProc(entry.Name(), "stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 {
			parent, _ := strconv.Atoi(string(fields[1]))
			children[parent] = append(children[parent], pid)
		}
	}
	return children
}

func readProc(process, file string) []byte {
	content, _ := os.ReadFile("/proc/" + process + "/" + file)
	return content
}

// dropStartupPages unmaps the 30 MB of this program that its packages touched as they started, and that exec
// has little use for. Only mappings that are still the same as the file go, so the kernel brings back what is needed.
func dropStartupPages() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	mappings := regexp.MustCompile(`(?m)^(\w+)-(\w+) r-.p .* ` + regexp.QuoteMeta(program) + `\n(?:\w+: .*\n)*?Anonymous: +(\d+) kB`)
	for _, mapping := range mappings.FindAllStringSubmatch(string(readProc("self", "smaps")), -1) {
		from, _ := strconv.ParseUint(mapping[1], 16, 64)
		to, _ := strconv.ParseUint(mapping[2], 16, 64)
		if mapping[3] == "0" {
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(from), uintptr(to-from), unix.MADV_DONTNEED) // it is only a saving
		}
	}
}

type sidekiq struct {
	pid         int
	quiet, busy bool
}

// Sidekiq rewrites its title with each heartbeat, as in "sidekiq 7.3.9 shop [2 of 5 busy] stopping".
var sidekiqTitle = regexp.MustCompile(`^sidekiq \d.* \[(\d+) of \d+ busy\](.*stopping)?`)

// findSidekiqs looks among this process's descendants, so it does not matter what started them.
// A fork that one of their jobs has made keeps the title and never updates it, so it looks no further down.
func findSidekiqs() (found []sidekiq) {
	tree := processTree()
	for pids := tree[os.Getpid()]; len(pids) > 0; pids = pids[1:] {
		if title := sidekiqTitle.FindSubmatch(readProc(strconv.Itoa(pids[0]), "cmdline")); title != nil {
			found = append(found, sidekiq{pid: pids[0], quiet: title[2] != nil, busy: string(title[1]) != "0"})
		} else {
			pids = append(pids, tree[pids[0]]...)
		}
	}
	return found
}
