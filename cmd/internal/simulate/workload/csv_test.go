package workload

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func readJobs(r io.Reader) ([]Job, error) {
	trace, err := ReadCSV(r, Columns{})
	return trace.Jobs, err
}

// riverTable has a job that was scheduled ahead, and one each that is running, waiting and cancelled.
const riverTable = `id,state,attempt,max_attempts,attempted_at,created_at,finalized_at,scheduled_at,priority,args,attempted_by,kind
1,completed,1,25,2026-12-01 09:00:05+00,2026-12-01 09:00:00+00,2026-12-01 09:01:35+00,2026-12-01 09:00:00+00,1,"{""a"": 1, ""b"": ""x|y;z""}",{w},send
2,completed,1,25,2026-12-01 09:01:00.25+00,2026-11-01 08:00:00+00,2026-12-01 09:01:02.75+00,2026-12-01 09:01:00+00,1,{},{w},send
3,running,1,25,2026-12-01 09:02:00+00,2026-12-01 09:02:00+00,,2026-12-01 09:02:00+00,1,{},{w},send
4,scheduled,0,25,,2026-12-01 09:02:00+00,,2027-12-01 09:02:00+00,1,{},,send
5,cancelled,1,25,2026-12-01 09:02:00+00,2026-12-01 09:02:00+00,2026-12-01 12:00:00+00,2026-12-01 13:00:00+00,1,{},{w},send
`

const slurmTable = `JobID|JobName|Submit|Start|End|Elapsed
7|a|2026-12-01T09:00:00|2026-12-01T09:00:09|2026-12-01T09:01:39|00:01:30
7.batch|batch|2026-12-01T09:00:09|2026-12-01T09:00:09|2026-12-01T09:01:39|00:01:30
7.extern|extern|2026-12-01T09:00:09|2026-12-01T09:00:09|2026-12-01T09:01:39|00:01:30
8_1|b|2026-12-01T09:01:00|2026-12-01T09:01:00|2026-12-01T09:01:02|00:02.500
8_1.0|srun|2026-12-01T09:01:00|2026-12-01T09:01:00|2026-12-01T09:01:02|00:00:02
`

// sameTwoJobs all hold a job of 90 s and, a minute later, one of 2.5 s.
var sameTwoJobs = map[string]string{
	"clean":              "arrival,duration\n0,90\n60,2.5\n",
	"fenced":             "```csv\narrival,duration,note\n0,90,\x00\n60,2.5,\n```\n",
	"unsorted":           "arrival,duration\n70,2.5\n10,90",
	"order and case":     "ID,Duration,Service,ARRIVAL TIME\n1,90,a,0\n2,2.5,b,60\n",
	"units":              "arrivalMin,Run time (ms)\n0,90000\n1,2500\n",
	"best name":          "started_at,created_at,seconds\n5,0,90\n99,60,2.5\n",
	"no header":          "0,90\n60,2.5\n",
	"no header, title":   "Jobs of March\n\n0;90\n60;2,5\n",
	"no header, commas":  "0,5\t90\n60,5\t2,5\n",
	"titles and gaps":    "sep=;\r\nJobs, \"March\";;\r\n;;\r\narrival;duration;\r\n0;90;\r\n\r\n;;\r\n60;2,5;\r\n",
	"BOM and CR":         "\ufeffarrival,duration\r0,90\r60,2.5\r",
	"repeated header":    "arrival,duration\n0,90\narrival,duration\n60,2.5\n",
	"quoted lines":       "note,arrival,duration\n\"a\n\"\"b\"\"\",0,90\n, \"60\",2.5\n",
	"psql copy":          "id,created_at,duration\n1,2026-03-29 01:59:30.25+01,00:01:30\n2,2026-03-29 03:00:30.25+02,00:00:02.5\n",
	"psql aligned":       " created_at | duration\n------------+---------\n 2026-01-02 23:59:00 | 90\n 2026-01-03 | 2.5\n(2 rows)\n",
	"mysql batch":        "args\tenqueued_at\truntime\n{\"a\":1}\t2026-01-02 10:00:00\t90.000\n\\N\t2026-01-02 10:01:00\t2.5000\n",
	"mysql box":          "+---+---+\n| ts | took |\n+---+---+\n| 0 | 90 |\n| 60 | 2.5 |\n+---+---+\n2 rows in set (0.00 sec)\n",
	"sqlite":             "1767225600|90.000\n1767225660|2.500\n",
	"unix ms":            "timestamp,duration\n1767225600000,1m30s\n1767225660000,2.500s\n",
	"unix ns":            "timestamp,duration\n1767225600000000001,PT1M30S\n1767225660000000001,2500 ms\n",
	"RFC 3339":           "2026-01-02T10:00:00Z,1 min 30 secs\n2026-01-02T06:31:00-03:30,0 days 00:00:02.500\n",
	"compact":            "20260102235930,90\n20260103000030,2.5\n",
	"one unclear day":    "01/02/2026 11:59 AM,90\n01/02/2026 12:00\u202fPM,2.5\n",
	"day first":          "12/01/2026 23:59,90\n13/01/2026 00:00,2.5\n",
	"month first":        "1/12/26 11:59:00 PM,90\n1/13/26 12:00:00 AM,2.5\n",
	"dotted":             "01.02.2026 23:59;90\n02.02.2026 00:00;2,5\n",
	"month names":        "\"Fri, 02 Jan 2026 10:00:00 GMT\",90\nFri Jan  2 10:01:00 UTC 2026,2.5\n",
	"date and time":      "Date,Time,Duration\n2026-01-02,23:59:00,90\n2026-01-03,00:00:00,2.5\n",
	"arrival date, time": "Arrival date,Arrival time,Duration\n2-Jan-26,23:59,90\n3-Jan-26,0:00,2.5\n",
	"times of day":       "time,duration\n9:59:00,90\n10:00:00,0:02.5\n",
	"serial days":        "arrival_days,duration_s\n46024.5,90\n46024.5006944444,2.5\n",
	"thousands":          "arrival,duration_ms\n0.0,\"90,000\"\n60.0,\"2,500\"\n",
	"German thousands":   "arrival;duration_ms\n0;90.000\n60;2.500,0\n",
	"spaced thousands":   "arrival;duration_ms\n0;90\u00a0000\n60;2 500\n",
	"same schedule":      "created_at,scheduled_at,duration\n0,0,90\n60,,2.5\n",
	"named arrival":      "arrival,scheduled_at,duration\n0,5,90\n60,5,2.5\n",
	"latency alone":      "id,timestamp,latency_ms\n1,0,90000\n2,60,2500\n",
	"latency beside":     "enqueued_at,latency,runtime\n0,7,90\n60,7,2.5\n",
	"start and finish":   "enqueued_at,latency,started_at,finished_at\n0,5,5,95\n60,1,61,63.5\n70,,,\n",
	"start and end":      "start_ms;end_ms\n0;90000\n60000;62500\n",
	"River":              riverTable,
	"Slurm":              slurmTable,
	"Slurm, reversed":    "JobIDRaw|Submit|Elapsed\n8.0|70|1\n8|60|2.5\n7.batch|9|90\n7|0|90\n",
	"Slurm, pending":     "Job ID|Submit|Start|End\n7|0|9|99\n7.batch|9|9|99\n8|60|60|62.5\n9|61|Unknown|Unknown\n",
	"subtasks":           "id,arrival,duration\n7,0,90\n7.1,60,2.5\n",
	"ids with points":    "JobID,arrival,duration\n7.0,0,90\n8.0,60,2.5\n",
	"settled fraction":   "arrival;duration\n0,000;90,000\n60,000;2,500\n",
}

func TestReadCSVSpellings(t *testing.T) {
	want := []Job{{Duration: 90 * time.Second}, {Arrival: time.Minute, Duration: 2500 * time.Millisecond}}
	for name, text := range sameTwoJobs {
		t.Run(name, func(t *testing.T) {
			wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.TrimPrefix(text, "\ufeff"))
			require.NoError(t, err)
			for _, file := range []string{text, wide} {
				jobs, err := readJobs(strings.NewReader(file))
				require.NoError(t, err)
				assert.Equal(t, want, jobs)
			}
		})
	}
}

const csvHeader = "arrival,duration\n"

// refusedFiles maps a file to how its error starts.
var refusedFiles = map[string]string{
	"":                                    "the file has no jobs",
	csvHeader:                             "the file has a header but no jobs",
	"PK\x03\x04\x00":                      "the file is not text",
	"foo,bar\n0,1\n":                      `line 1: cannot tell the arrival and the duration among ["foo" "bar"]`,
	"1,0,90\n":                            "line 1: cannot tell",
	"arrival,duration_weeks\n0,1\n":       "line 1: cannot tell",
	"arrival,duration,duration_ms\n":      `line 1: both "duration" and "duration_ms" could be the duration`,
	"arrival_days,duration\n0,1\n":        "line 1: the arrivals are in days",
	"started,ended\n9,5\n":                `line 2: start or finish "5" is a finish before its start, "9"`,
	"started,ended\n0,86401\n":            `line 2: start or finish "86401" is later than its start, "0", by over the limit`,
	"started,ended\n9,\n":                 "the file has 1 unfinished jobs",
	"JobID|Submit|Elapsed\n7.batch|0|1\n": "the file has 0 unfinished jobs and 1 job steps",
	"5\n6,1\n":                            "line 1: has no duration",
	"oops,1\n6,1\n":                       `line 1: arrival "oops" is not a time`,
	csvHeader + "\n0,1\n1,NULL\n":         "line 4: has no duration",
	csvHeader + "0,1,5\n":                 "line 2: has 3 columns, not 2",
	csvHeader + "0,1\nTotal,1\n":          `line 3: arrival "Total" is not a time like "0" on line 2`,
	csvHeader + "0,NaN\n":                 `line 2: duration "NaN" is not a length of time`,
	csvHeader + "0,-0.5\n":                `line 2: duration "-0.5" is negative`,
	csvHeader + "0,-00:00:01\n":           `line 2: duration "-00:00:01" is negative`,
	csvHeader + "0,1e300\n":               `line 2: duration "1e300" is too large`,
	csvHeader + "0,86400.5\n":             `line 2: duration "86400.5" is over the limit of 24 hours`,
	csvHeader + "0,01:30\n":               `line 2: duration "01:30" could be hours and minutes or`,
	csvHeader + "0,\"1,234\"\n":           `line 2: duration "1,234" could be a fraction or thousands, and no other value tells; write 1,2340 or 1234`,
	"0;1.234\n":                           `line 1: duration "1.234" could be a fraction or thousands`,
	"0;1.5\n1;1,5\n":                      `line 2: duration "1,5" has another decimal mark than "1.5" on line 1`,
	"604801,1\n0,1\n":                     `line 1: arrival "604801" is more than 7 days after "0" on line 2`,
	"46024.5,1\n46054.6,1\n":              `line 1: arrival "46024.5" could be seconds or a serial date`,
	"2461042.5,1\n":                       `line 1: arrival "2461042.5" could be seconds or a serial date`,
	"1.76723E+12,1\n":                     `line 1: arrival "1.76723E+12" has lost digits`,
	"50000000000,1\n":                     `line 1: arrival "50000000000" is not a Unix time`,
	"2026-01-02,1\n":                      `line 1: arrival "2026-01-02" has no time of day`,
	"2026-02-30 10:00,1\n":                `line 1: arrival "2026-02-30 10:00" has a date that does not exist`,
	"2026-02-03 25:00,1\n":                `line 1: arrival "2026-02-03 25:00" has a time of day that does not exist`,
	"23:59:00,1\n00:01:00,1\n":            `line 2: arrival "00:01:00" could be on the same day`,
	"1/2/26 9:00,1\n2/2/26 9:00,1":        `line 2: arrival "2/2/26 9:00" could have the day or the month first`,
	"13/1/26 9:00,1\n1/14/26 9:00,1":      `line 2: arrival "1/14/26 9:00" has day and month in another order`,
	"1/2/26 9:00Z,1\n1/2/26 9:00,1":       `line 2: arrival "1/2/26 9:00" does not name the same time zone`,
	"t,took,note\n0,1,\"a\n1,1,b\n":       "line 2: has a quote that is not closed",
	"1/1/1000 0:00,1\n1/1/9999 0:00,1":    `line 2: arrival "1/1/9999 0:00" is more than 7 days after`,
}

func TestReadCSVRefusals(t *testing.T) {
	for text, want := range refusedFiles {
		_, err := readJobs(strings.NewReader(text))
		assert.ErrorContains(t, err, want, "%q", text) //nolint:testifylint // One failure should not hide the rest.
	}
	broken := errors.New("disk on fire")
	_, err := readJobs(iotest.ErrReader(broken))
	require.ErrorIs(t, err, broken)
}

func TestADoubtfulHeaderIsRefusedUntilTheColumnsAreChosen(t *testing.T) {
	want := []Job{{Duration: 90 * time.Second}, {Arrival: time.Minute, Duration: 2 * time.Second}}
	for _, c := range []struct {
		text, refusal string
		chosen        Columns
	}{
		{"enqueued_at,latency,perform_ms\n0,1,90000\n60,1,2000", `both "latency" and "perform_ms"`, Columns{Duration: "perform_ms"}},
		{"enqueued_at,latency,perform\n0,1,90\n60,1,2", `"latency" could be a job's wait`, Columns{Duration: "PERFORM"}},
		{"ts,length,handle_time\n0,1,90\n60,1,2", `both "length" and "handle_time"`, Columns{Duration: "handle_time"}},
		{"created_at,scheduled_at,duration\n0,0,90\n0,60,2", `line 3: both "created_at" and "scheduled_at"`, Columns{Arrival: "scheduled_at"}},
		{"enqueued_at,scheduled_at,duration\n0,9,90\n60,9,2", `both "enqueued_at" and "scheduled_at"`, Columns{Arrival: "enqueued_at"}},
		{"arrival,duration,duration_ms\n0,90,1\n60,2,1", `both "duration" and "duration_ms"`, Columns{Duration: "duration"}},
		{"created,started,ended,finished\n0,0,90,1\n60,60,62,1", `could be the finish`, Columns{Duration: "started..ended"}},
		{"Jobs\nfoo;bar;baz\n1;91;0\n61;63;60", "cannot tell", Columns{Arrival: "baz", Duration: "foo..bar"}},
		{"took,time\n0,90\n60,2", "", Columns{Arrival: "took", Duration: "time"}},
	} {
		if c.refusal != "" {
			_, err := readJobs(strings.NewReader(c.text))
			require.ErrorContains(t, err, c.refusal)
			require.ErrorContains(t, err, "--arrival-column and --duration-column")
		}
		trace, err := ReadCSV(strings.NewReader(c.text), c.chosen)
		require.NoError(t, err, c.text)
		assert.Equal(t, want, trace.Jobs, c.text)
	}
	for chosen, refusal := range map[Columns]string{
		{Arrival: "due"}:                          `there is no column "due" among ["arrival" "duration"]`,
		{Duration: "arrival..done"}:               `there is no column "done"`,
		{Arrival: "arrival", Duration: "arrival"}: "cannot be both",
	} {
		_, err := ReadCSV(strings.NewReader(csvHeader+"0,1\n"), chosen)
		require.ErrorContains(t, err, refusal)
	}
}

func TestATraceSaysWhatWasRead(t *testing.T) {
	for text, want := range map[string]string{
		"0,1\n":    "1 jobs, with arrivals from the first column and durations from the second",
		riverTable: `2 jobs, with arrivals from "scheduled_at" and durations from "attempted_at..finalized_at"; left out 3 that have not run to their end`,
		slurmTable: `2 jobs, with arrivals from "Submit" and durations from "Elapsed"; left out 3 job steps, such as .batch`,
	} {
		trace, err := ReadCSV(strings.NewReader(text), Columns{})
		require.NoError(t, err)
		assert.Equal(t, want, trace.String())
	}
}

type endlessFile struct{}

func (endlessFile) Read(p []byte) (int, error) { return len(p), nil }

func TestReadCSVLimits(t *testing.T) {
	_, err := readJobs(endlessFile{})
	require.ErrorContains(t, err, "larger than 64 MiB")

	_, err = readJobs(strings.NewReader(csvHeader + strings.Repeat(",", maxLineBytes+1)))
	require.ErrorContains(t, err, "line 2: is longer than 1 MiB")

	full := "604800,86400\n" + strings.Repeat("0,0\n", MaxCSVJobs-1)
	jobs, err := readJobs(strings.NewReader(full))
	require.NoError(t, err)
	require.Len(t, jobs, MaxCSVJobs)
	assert.Equal(t, Job{Arrival: MaxCSVSpan, Duration: MaxCSVDuration}, jobs[MaxCSVJobs-1])

	_, err = readJobs(io.MultiReader(strings.NewReader(full), strings.NewReader("0,0\n")))
	require.ErrorContains(t, err, "line 1000001: the file has more than 1000000 jobs")
}

func FuzzReadCSV(f *testing.F) {
	for _, text := range sameTwoJobs {
		f.Add(text)
	}
	for text := range refusedFiles {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		jobs, err := readJobs(strings.NewReader(text))
		if err != nil {
			require.Regexp(t, `^(line [1-9]\d*: |the file )`, err.Error())
			require.Less(t, len(err.Error()), 4000)
			return
		}
		require.NotEmpty(t, jobs)
		require.Zero(t, jobs[0].Arrival)
		require.True(t, slices.IsSortedFunc(jobs, func(a, b Job) int { return cmp.Compare(a.Arrival, b.Arrival) }))
		clean := bytes.NewBufferString(csvHeader)
		for _, job := range jobs {
			require.LessOrEqual(t, job.Arrival, MaxCSVSpan)
			require.GreaterOrEqual(t, job.Duration, time.Duration(0))
			require.LessOrEqual(t, job.Duration, MaxCSVDuration)
			clean.WriteString(job.Arrival.String() + "," + job.Duration.String() + "\n")
		}
		again, err := readJobs(clean)
		require.NoError(t, err)
		require.Equal(t, jobs, again)
	})
}

func TestADurationBesideARunTimeIsRefused(t *testing.T) {
	for _, runTime := range []string{"run_time", "Execution time (ms)", "processing_seconds"} {
		text := "submitted_at,duration," + runTime + "\n0,95,5\n"
		_, err := readJobs(strings.NewReader(text))
		require.ErrorContains(t, err, `both "duration" and "`+runTime+`" could be the duration`)
		_, err = ReadCSV(strings.NewReader(text), Columns{Duration: runTime})
		require.NoError(t, err)
	}
}

func TestAColumnOfQueues(t *testing.T) {
	const rows = "\n9,1,mail\n0,2,reports\n5,3,mail\n7,4,\n"
	for heading, chosen := range map[string]string{"Queue": "", "queue_name": "", "tube": "tube"} {
		trace, err := ReadCSV(strings.NewReader("arrival,duration,"+heading+rows), Columns{Queue: chosen})
		require.NoError(t, err)
		var queues []string
		for _, job := range trace.Jobs {
			queues = append(queues, trace.Queues[job.Queue])
		}
		assert.Equal(t, []string{"reports", "mail", "default", "mail"}, queues)
	}
	trace, err := ReadCSV(strings.NewReader("arrival,duration,queue_time"+rows), Columns{})
	require.NoError(t, err)
	assert.Empty(t, trace.Queues)
	_, err = ReadCSV(strings.NewReader("arrival,duration,queue"+rows), Columns{Queue: "tube"})
	assert.ErrorContains(t, err, `no column "tube"`)
}
