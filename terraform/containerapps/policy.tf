# What the fleet scales on, and how fast: the Demand policy, unless policy_wait.tf takes its place.
# The reference for the arithmetic is the Go package scaling.

locals {
  demand_slots       = coalesce(var.slots_per_instance, 8)
  demand_utilization = coalesce(var.target_utilization, 0.7)

  # Demand's terms arrive on every tick, and everything else at least once a minute.
  window_seconds      = 3 * var.interval_seconds + 15
  slow_window_seconds = local.window_seconds + 60

  # A fleet whose newest row is stale gives no answer. Looking a window further back keeps every answer whole until then.
  stale_seconds     = 300
  look_back_seconds = local.stale_seconds + local.slow_window_seconds

  metric = {
    queued     = "\"cluster.jobs.queued\""
    running    = "\"cluster.jobs.running\""
    oldest     = "\"cluster.jobs.oldest_queued_seconds\""
    readable   = "\"cluster.store.readable\""
    desired    = "\"cluster.instances.desired\""
    overdue    = "\"cluster.jobs.overdue_seconds\""
    bottleneck = "\"cluster.bottleneck\""
    busy       = "\"instance.slots.busy\""
    limit      = "\"instance.slots.limit\""
    waiting    = "\"instance.jobs.waiting\""
    leases     = "\"instance.leases.held\""
    ended      = "\"instance.jobs.ended\""
  }
  terms = join(", ", [local.metric.queued, local.metric.waiting, local.metric.busy])
  gates = join(", ", [local.metric.running, local.metric.leases, local.metric.readable])

  fleet_literal = "\"${replace(replace(var.fleet, "\\", "\\\\"), "\"", "\\\"")}\""
  fleet_rows    = "${local.table} | where Fleet == ${local.fleet_literal} and TimeGenerated <= now()"

  # Combines each instance's newest rows. A gauge that nobody reported comes out as 0, so the counts say what is known.
  reading = join(", ", [
    "Readers = countif(Name == ${local.metric.queued})",
    "Counters = countif(Name == ${local.metric.running})",
    "Workers = countif(Name == ${local.metric.busy})",
    "Queued = max(iff(Name == ${local.metric.queued}, Value, 0.0))",
    "Running = max(iff(Name == ${local.metric.running}, Value, 0.0))",
    "Waiting = sum(iff(Name == ${local.metric.waiting}, Value, 0.0))",
    "Busy = sum(iff(Name == ${local.metric.busy}, Value, 0.0))",
    "Leases = sum(iff(Name == ${local.metric.leases}, Value, 0.0))",
  ])
  reported = "Queued + Waiting + Busy"

  # The store's count covers workers that have gone quiet. Claims can outlive their workers, so while any
  # reports it is believed only up to their last words of the past hour. One that stopped cleanly said 0.
  last_heard = <<-KQL
    let LastHeard = toscalar(${local.fleet_rows}
    | where TimeGenerated > ago(1h) and Name in (${local.metric.waiting}, ${local.metric.busy})
    | summarize arg_max(TimeGenerated, Value) by Instance, Name
    | summarize Jobs = sum(Value)
    | project Believed = max_of(Jobs, 1.0));
  KQL
  unreported = "iff(Workers > 0, max_of(min_of(Running, LastHeard) - Waiting - Busy, 0.0), Running)"

  # Otherwise the query gives no row. The scaler takes that as an error, and the fleet holds its size.
  # When nobody tells what is running, a fleet at zero must still wake.
  known = var.min_instances > 0 ? "Readers > 0 and Workers + Counters > 0" : "Readers > 0"

  # The floor is missing after an outage of over an hour, and with a store that counts no running jobs. The
  # workers then come back one by one, and the scaler has no history left to outweigh a partial sum.
  busy_before = <<-KQL
    let Before = toscalar(${local.fleet_rows}
    | where TimeGenerated > ago(${local.look_back_seconds}s) and Name == ${local.metric.busy}
    | summarize countif(TimeGenerated <= Newest + ${var.interval_seconds}s - ${local.window_seconds}s));
  KQL
  whole       = "(Workers == 0 or Before > 0 or (Counters > 0 and Running <= LastHeard))"

  # The scaler keeps three decimals.
  threshold = max(tonumber(format("%.3f", local.demand_slots * local.demand_utilization)), 0.001)

  # Counts the counters that moved or are new. Three minutes outlasts the query API's cache of two.
  job_ended = <<-KQL
    let Ended = toscalar(${local.fleet_rows}
    | where TimeGenerated > ago(10m) and Name == ${local.metric.ended} and TimeGenerated > Newest - 5m
    | summarize Since = min(TimeGenerated), Lowest = min(Value), Highest = max(Value) by Instance, Labels
    | summarize Changed = countif(Highest > Lowest or Since > Newest - 3m));
  KQL

  # With no Demand, a fleet that is awake asks for exactly one instance.
  last_instance = "iff(Leases > 0 or Ended > 0, ${format("%.3f", min(1, local.threshold))}, 0.0)"

  # The platform has no setting that calms it, and acts on an answer up to two minutes old. So a queue that
  # the workers are visibly taking care of adds no replica: one that fits in their free slots, or a backlog
  # that is a fifth below its peak. Any other moving queue adds 48 replicas, or doubles them, at most.
  # This never asks for fewer replicas than report, unless Demand does. Unreported jobs are added after it.
  slots    = "Workers * ${local.demand_slots}"
  steady   = "Workers * ${local.threshold}"
  draining = "Workers > 0 and Peak > 0.25 * ${local.slots} and Queued + Waiting < 0.8 * Peak"
  damped = join(" ", [
    "iff(Moves == 0, ${local.reported},",
    "iff(${local.reported} <= ${local.slots}, max_of(Waiting + Busy, min_of(${local.reported}, ${local.steady})),",
    "min_of(${local.reported}, ${local.steady} + iff(${local.draining}, 0.0, max_of(Workers * 1.0, 48.0) * ${local.threshold}))))",
  ])

  demand = "${local.damped} + ${local.unreported}"

  # When the whole fleet's rows are late, the window ends when they were due, so a delay common to all changes nothing.
  window = "iff(Name in (${local.terms}), ${local.window_seconds}s, ${local.slow_window_seconds}s)"
  live   = "TimeGenerated > now() - ${local.window} or TimeGenerated > Newest + ${var.interval_seconds}s - ${local.window}"

  demand_lines = <<-KQL
    let Queue = materialize(${local.fleet_rows} | where TimeGenerated > ago(2m) and Name == ${local.metric.queued});
    let Peak = toscalar(Queue | summarize max(Value));
    let Moves = toscalar(Queue | summarize countif(Value < Peak));
    let Recent = materialize(${local.fleet_rows}
    | where TimeGenerated > ago(10m) and Name in (${local.terms}, ${local.gates})
    | summarize arg_max(TimeGenerated, Value) by Instance, Name);
    let Newest = toscalar(Recent | summarize max(TimeGenerated));
    ${var.min_instances > 0 ? "" : local.job_ended}
    ${local.busy_before}
    ${local.last_heard}
    Recent
    | where Newest > ago(${local.stale_seconds}s) and (${local.live})
    | summarize ${local.reading}
    | where ${local.known} and ${local.whole}
    | project Demand = ${var.min_instances > 0 ? local.demand : "max_of(${local.demand}, ${local.last_instance})"}
  KQL

  query = trimspace(replace(local.waits ? local.size_lines : local.demand_lines, "\n", " "))

  polling_seconds = 15
  # Governs only the step from one replica to none. The platform fixes the other steps' window at 300 s.
  # A size is 0 only after minutes without work, so there is nothing more to wait for.
  cooldown_seconds = local.waits ? 30 : 300

  trigger = {
    query     = local.query
    threshold = tostring(local.waits ? 1 : local.threshold)
    # Active means above this, so one queued job wakes the fleet.
    activationThreshold = "0"
  }
}
