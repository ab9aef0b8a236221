// Package loops scales real workers of each job library from zero, through batches of jobs, and back.
//
// The built command watches the store, and is told only what a user must say. A follower stands for the platform:
// it starts and stops worker processes as GET /size says. One short loop always runs. The others take about
// half an hour side by side, and need the build tag "live".
//
// To add a library, write a program and a function like those in libraries_test.go. The program takes one of:
//
//	work                      run jobs until SIGTERM, with the library's defaults
//	send QUEUE SECONDS ID...  make sure that the queue exists, and add a job of that length for each ID
//
// It finds its store in STORE_URL, and its queues in QUEUES, separated by commas. As a job is sent, starts and ends,
// it adds a line to the file JOURNAL: "sent", "start" or "end", the job's ID, and the Unix time in seconds.
package loops
