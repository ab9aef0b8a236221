# The Wait policy: the samplers publish a size, and the service follows it. scaling_wait.tf hands it to AWS.
locals {
  follows_size = var.target_wait_seconds != null

  # What is left unset, the sizer works out for itself.
  sizing_environment = !local.follows_size ? {} : { for name, value in {
    SCALESIGNAL_TARGET_WAIT        = var.target_wait_seconds
    SCALESIGNAL_STARTUP            = var.startup_seconds
    SCALESIGNAL_JOB_DURATION       = var.job_seconds
    SCALESIGNAL_HOLD               = var.hold_seconds
    SCALESIGNAL_SLOTS              = var.slots_per_instance
    SCALESIGNAL_TARGET_UTILIZATION = var.target_utilization
    SCALESIGNAL_MIN_INSTANCES      = var.min_instances
    SCALESIGNAL_MAX_INSTANCES      = var.max_instances
    SCALESIGNAL_PER_QUEUE          = length(var.per_queue) > 0 ? jsonencode(var.per_queue) : null
    SCALESIGNAL_WATCHER_SIZES      = var.watcher != null || var.external_watcher ? true : null
    SCALESIGNAL_DRAINS             = var.drains ? true : null
  } : name => tostring(value) if value != null }

  # Long enough to hold a sample from every process. An alarm looks back only a few periods, so with one of
  # 10 s it might never see a size that takes half a minute to become readable.
  band_period = var.interval_seconds == 10 ? 20 : var.interval_seconds <= 30 ? 30 : 60

  # An alarm acts as it goes off, and then only once a minute. So the sizes are split into bands with an
  # alarm each, and a size that moves far is followed at once. Each alarm is billed, and a service takes
  # 50 policies. There are two bands to each doubling: 2, 3, 4, 6, 8, 12 ...
  band_edges     = [for i in range(38) : (2 + i % 2) * pow(2, floor(i / 2))]
  steps_per_band = 20 # the most that a policy takes

  # The first band holds every size up to the minimum.
  band_starts = local.follows_size ? [
    for from in concat([0, var.min_instances + 1], [for edge in local.band_edges : edge if edge > var.min_instances + 1]) :
    from if from <= var.max_instances
  ] : []
  band_ranges = [for i, from in local.band_starts : {
    from     = from
    below    = try(local.band_starts[i + 1], null)
    smallest = max(from, var.min_instances)
    largest  = try(local.band_starts[i + 1] - 1, var.max_instances)
  }]
  band_strides = [for band in local.band_ranges : ceil((band.largest - band.smallest + 1) / local.steps_per_band)]

  # A band is on while from <= size < below, and its last step whose from is not above the size applies.
  # A step that covers several sizes gives the largest.
  bands = [for i, band in local.band_ranges : {
    from  = band.from
    below = band.below
    steps = [for first in range(band.smallest, band.largest + 1, local.band_strides[i]) : {
      from = first == band.smallest ? band.from : first
      size = min(first + local.band_strides[i] - 1, band.largest)
    }]
  }]

  # At a minimum of 0, this alarm takes the first band's place. The watcher does not see a worker's own jobs and
  # leases, which come once a minute, so the last task goes only after a whole minute without any. ECS's own
  # sample comes last, and so marks a minute as whole. It also keeps the alarm off while the fleet sleeps, when
  # acting on an old minute would undo a wake. Like a band, it gives the size or -1.
  sleep = {
    result = "in_band"
    expressions = {
      needed  = "FILL(size, 0) + FILL(busy, 0) + FILL(leases, 0) + FILL(ended, 0) > 0"
      in_band = "IF(needed, -1, IF(${local.size_is_known} AND FILL(cpu_samples, 0) > 0, 0))"
    }
  }

  size_is_known = "FILL(size, -1) >= 0"
}
