# The Wait policy. The workers or the watcher decide the size, and the scale rule only follows it.

locals {
  waits        = var.target_wait_seconds != null
  asks_watcher = local.waits && var.scaler == null

  # Ingestion and the query API's cache delay a size that goes through Log Analytics.
  query_delay_seconds = local.asks_watcher ? 0 : 40
  # Allowing for that delay shortens the time in which a backlog must be worked off. Under a minute, that
  # mostly buys replicas which the platform then holds idle.
  spare_seconds   = local.waits ? max(var.target_wait_seconds - var.startup_seconds - 80, 0) : 0
  startup_seconds = min(var.startup_seconds + min(local.query_delay_seconds, local.spare_seconds), 3600)

  # What is left unset, the sizer works out for itself.
  sizing_environment = !local.waits ? {} : { for name, value in {
    SCALESIGNAL_TARGET_WAIT        = "${var.target_wait_seconds}s"
    SCALESIGNAL_STARTUP            = "${local.startup_seconds}s"
    SCALESIGNAL_JOB_DURATION       = var.job_seconds == null ? null : "${var.job_seconds}s"
    SCALESIGNAL_HOLD               = var.hold_seconds == null ? null : "${var.hold_seconds}s"
    SCALESIGNAL_SLOTS              = var.slots_per_instance
    SCALESIGNAL_TARGET_UTILIZATION = var.target_utilization
    SCALESIGNAL_MIN_INSTANCES      = var.min_instances
    SCALESIGNAL_MAX_INSTANCES      = var.max_instances
    SCALESIGNAL_PER_QUEUE          = length(var.per_queue) > 0 ? jsonencode(var.per_queue) : null
    SCALESIGNAL_WATCHER_SIZES      = var.watcher != null || var.external_watcher ? true : null
    SCALESIGNAL_PLATFORM_HOLD      = "300s" # no setting changes it
  } : name => tostring(value) if value != null }

  # The window ends at the fleet's newest row, so a delay common to all changes nothing. Everyone sends within an
  # interval of each other. When they all stop, the size ends an interval before the first of their rows does,
  # so that it is never the maximum of only the last few.
  size_lines = <<-KQL
    let Recent = materialize(${local.fleet_rows}
    | where TimeGenerated > ago(${local.look_back_seconds}s) and Name in (${local.metric.desired}, ${local.metric.queued}, ${local.metric.readable})
    | summarize arg_max(TimeGenerated, Value) by Instance, Name);
    let Newest = toscalar(Recent | summarize max(TimeGenerated));
    ${var.min_instances > 0 ? "" : local.workers_at_work}
    Recent
    | where Newest > ago(${local.stale_seconds}s) and Name == ${local.metric.desired} and TimeGenerated > Newest - ${local.slow_window_seconds}s
    | summarize Size = max(Value), Fresh = countif(TimeGenerated > Newest - ${local.slow_window_seconds - var.interval_seconds}s)
    | where Fresh > 0
    | project ${var.min_instances > 0 ? "Size" : "Size = max_of(Size, iff(Holders + Ended > 0, 1.0, 0.0))"}
  KQL

  # The watcher does not see a worker's own jobs and leases. They raise a size of 0 to 1, and give no size by themselves.
  workers_at_work = <<-KQL
    let Holders = toscalar(${local.fleet_rows}
    | where TimeGenerated > ago(${local.look_back_seconds}s) and Name in (${local.metric.busy}, ${local.metric.leases})
    | summarize arg_max(TimeGenerated, Value) by Instance, Name
    | summarize countif(Value > 0 and TimeGenerated > Newest - ${local.slow_window_seconds}s));
    ${local.job_ended}
  KQL
}

check "target_allows_for_startup" {
  assert {
    condition = alltrue([
      for target in concat([var.target_wait_seconds], [for queue in var.per_queue : lookup(queue, "target_wait_seconds", null)]) :
      target >= var.startup_seconds + local.query_delay_seconds + 20 if target != null
    ])
    error_message = "A wait target under startup_seconds plus 20 s, or plus 60 s with scaler, cannot be met by adding instances, since they take that long to start and catch up. Raise the target, or keep spare ones with min_instances or a lower target_utilization."
  }
}
