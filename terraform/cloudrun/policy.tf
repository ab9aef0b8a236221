# What the fleet scales on, and how fast: the Demand policy, unless policy_wait.tf takes its place.
# The reference for the arithmetic is the Go package scaling.

locals {
  demand_slots       = coalesce(var.slots_per_instance, 8)
  demand_utilization = coalesce(var.target_utilization, 0.7)

  # Demand's terms arrive on every tick, and everything else at least once a minute.
  window_seconds      = 3 * var.interval_seconds + 15
  slow_window_seconds = local.window_seconds + 60

  # A JSON string is a PromQL string. Dashboards would take a dollar sign for one of their variables.
  fleet_literal = replace(jsonencode(var.fleet), "$", "\\x24")

  # A query sees every project in this one's metrics scope, where another stage may use the same fleet name.
  matchers = "monitored_resource=\"generic_task\",project_id=\"${var.project}\",namespace=\"scalesignal\",job=${local.fleet_literal}"

  series = {
    for key, name in {
      queued     = "cluster.jobs.queued"
      running    = "cluster.jobs.running"
      oldest     = "cluster.jobs.oldest_queued_seconds"
      readable   = "cluster.store.readable"
      desired    = "cluster.instances.desired"
      overdue    = "cluster.jobs.overdue_seconds"
      bottleneck = "cluster.bottleneck"
      busy       = "instance.slots.busy"
      limit      = "instance.slots.limit"
      waiting    = "instance.jobs.waiting"
      leases     = "instance.leases.held"
      ended      = "instance.jobs.ended"
    } : key => "custom_googleapis_com:scalesignal_${replace(name, ".", "_")}{${local.matchers}}"
  }

  # Each instance's newest point. A bare selector would keep a dead instance for five minutes.
  newest = {
    for key, series in local.series :
    key => "last_over_time(${series}[${contains(["queued", "waiting", "busy"], key) ? local.window_seconds : local.slow_window_seconds}s])"
  }

  queued   = "max(${local.newest.queued})"
  running  = "max(${local.newest.running})"
  oldest   = "max(${local.newest.oldest})"
  readable = "max(${local.newest.readable})"
  busy     = "sum(${local.newest.busy})"
  limit    = "sum(${local.newest.limit})"
  waiting  = "sum(${local.newest.waiting})"
  leases   = "sum(${local.newest.leases})"
  workers  = "count(${local.newest.busy})"

  # What the workers hold. It has no value unless one reports.
  held = "(${local.busy} + (${local.waiting} or vector(0)))"

  # The store's count covers workers that have gone quiet. Claims can outlive their workers, so while any
  # reports it is believed only up to their last words of the past hour. One that stopped cleanly said 0.
  last_heard = "clamp_min(sum(last_over_time(${local.series.busy}[1h])) + (sum(last_over_time(${local.series.waiting}[1h])) or vector(0)), 1)"
  believed   = "(${local.last_heard} < ${local.running} or ${local.running})"

  # When nobody tells what is running, a fleet at zero must still wake.
  at_work = "(${local.believed} > ${local.held} or ${local.held} or ${local.running}${var.min_instances > 0 ? "" : " or vector(0)"})"

  # queued has no default, so Demand has no value when nobody can read the store.
  demand = "(${local.queued} + ${local.at_work})"

  # The floor is missing after an outage of over an hour, and with a store that counts no running jobs. The
  # workers then come back one by one, and the scaler has no history left to outweigh a partial sum.
  busy_before = "count(last_over_time(${local.series.busy}[${local.window_seconds}s] offset ${local.window_seconds}s))"
  no_floor    = "(${local.running} > ${local.last_heard} or (${local.busy} unless ${local.running}))"
  whole       = "(${local.demand} unless ((${local.no_floor} and ${local.busy}) unless ${local.busy_before}))"

  # The counters that differ from a window ago, or are new: increase() would miss a series' first job.
  ended_before = "last_over_time(${local.series.ended}[${local.slow_window_seconds}s] offset ${local.slow_window_seconds}s)"
  job_ended    = "count(${local.newest.ended} unless ${local.newest.ended} == ${local.ended_before})"
  awake        = "(${local.leases} > 0 or ${local.job_ended})"

  # The scaler keeps three decimals.
  threshold = max(tonumber(format("%.3f", local.demand_slots * local.demand_utilization)), 0.001)

  # With no Demand, a fleet that is awake asks for exactly one instance.
  last_instance = "(clamp_max(${local.awake}, ${min(1, local.threshold)}) or vector(0))"
  demand_query  = var.min_instances > 0 ? local.whole : "${local.whole} > 0 or ${local.whole} + ${local.last_instance}"

  query    = local.waits ? local.size_query : local.demand_query
  behavior = local.waits ? local.wait_behavior : local.demand_behavior

  # A new size waits for the next poll, and from zero for two. Demand's limits count on the longer time.
  polling_seconds = local.waits ? 5 : 15

  trigger = {
    type       = "prometheus"
    name       = local.waits ? "size" : "demand"
    metricType = "AverageValue"
    metadata = {
      serverAddress = "https://monitoring.googleapis.com/v1/projects/${var.project}/location/global/prometheus"
      query         = local.query
      threshold     = tostring(local.waits ? 1 : local.threshold)
      # The default reads no value as 0, and would scale in through an outage.
      ignoreNullValues = "false"
    }
    authenticationRef = { name = "service-account" }
  }

  # A block that sets only a window gets no policies, so each is given in full.
  demand_behavior = {
    scaleUp = {
      # Two polls must agree, or the noise of a moving queue would make the fleet oscillate.
      stabilizationWindowSeconds = 30
      selectPolicy               = "Max"
      # One large step, then time for it to start and work. Demand keeps rising until it has, and following that overshoots.
      policies = [
        { type = "Percent", value = 100, periodSeconds = 180 },
        { type = "Pods", value = 48, periodSeconds = 180 },
        # CREMA counts a limit from the start of its period, so it can lie below the current count. This one is that count.
        { type = "Pods", value = 0, periodSeconds = 1 },
      ]
    }
    scaleDown = {
      stabilizationWindowSeconds = 300
      selectPolicy               = "Min"
      policies                   = [{ type = "Percent", value = 100, periodSeconds = 15 }]
    }
  }
}
