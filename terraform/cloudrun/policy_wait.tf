# The Wait policy. The workers or the watcher decide the size, and CREMA only follows it.

locals {
  waits = var.target_wait_seconds != null

  # What is left unset, the sizer works out for itself.
  sizing_environment = !local.waits ? {} : { for name, value in {
    SCALESIGNAL_TARGET_WAIT        = "${var.target_wait_seconds}s"
    SCALESIGNAL_STARTUP            = "${var.startup_seconds}s"
    SCALESIGNAL_JOB_DURATION       = var.job_seconds == null ? null : "${var.job_seconds}s"
    SCALESIGNAL_HOLD               = var.hold_seconds == null ? null : "${var.hold_seconds}s"
    SCALESIGNAL_SLOTS              = var.slots_per_instance
    SCALESIGNAL_TARGET_UTILIZATION = var.target_utilization
    SCALESIGNAL_MIN_INSTANCES      = min(var.min_instances, 1) # a schedule moves the minimum, and must not redeploy the workers
    SCALESIGNAL_MAX_INSTANCES      = var.max_instances
    SCALESIGNAL_PER_QUEUE          = length(var.per_queue) > 0 ? jsonencode(var.per_queue) : null
    SCALESIGNAL_WATCHER_SIZES      = var.watcher != null || var.external_watcher ? true : null
  } : name => tostring(value) if value != null }

  # Everyone sends within an interval of each other. When they all stop, the size ends an interval before the
  # first of their points does, so that it is never the maximum of only the last few.
  size_is_fresh = "count(last_over_time(${local.series.desired}[${local.slow_window_seconds - var.interval_seconds}s]))"
  size          = "(max(${local.newest.desired}) and ${local.size_is_fresh})"

  # The watcher does not see a worker's own jobs and leases. They raise a size of 0 to 1, and give no size by themselves.
  # They must count for as long as the size does, or a fleet that went silent would end on a 0.
  has_a_job  = "sum(last_over_time(${local.series.busy}[${local.slow_window_seconds}s])) > 0"
  size_query = var.min_instances > 0 ? local.size : "${local.size} > 0 or ${local.size} + (clamp_max(${local.has_a_job} or ${local.awake}, 1) or vector(0))"

  # The size is already held and damped. These limits allow any step, and so never fall below the current count.
  wait_behavior = {
    scaleUp = {
      stabilizationWindowSeconds = 0
      selectPolicy               = "Max"
      policies                   = [{ type = "Pods", value = var.max_instances, periodSeconds = 1 }]
    }
    scaleDown = {
      stabilizationWindowSeconds = 0
      selectPolicy               = "Min"
      policies                   = [{ type = "Percent", value = 100, periodSeconds = 1 }]
    }
  }
}

check "target_allows_for_startup" {
  assert {
    condition = alltrue([
      for target in concat([var.target_wait_seconds], [for queue in var.per_queue : lookup(queue, "target_wait_seconds", null)]) :
      target >= var.startup_seconds + 20 if target != null
    ])
    error_message = "A wait target under startup_seconds plus 20 s cannot be met by adding instances, since they take that long to start and catch up. Raise the target, or keep spare ones with min_instances or a lower target_utilization."
  }
}
