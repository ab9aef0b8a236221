# The Demand policy: every expression, threshold and cooldown. scaling.tf hands it to AWS.
#
# Metric math reads a missing point as 0, so a result that may be unknown is an IF without an else,
# which drops the point, and the fleet holds. An alarm takes at most 10 metrics and 10 expressions.
locals {
  demand_slots       = coalesce(var.slots_per_instance, 8)
  demand_utilization = coalesce(var.target_utilization, 0.7)

  # By id. Summed gauges arrive once a minute from each worker, so they are right only over 60 s.
  metrics = {
    queued   = { name = "cluster.jobs.queued", stat = "Maximum" }
    running  = { name = "cluster.jobs.running", stat = "Maximum" }
    oldest   = { name = "cluster.jobs.oldest_queued_seconds", stat = "Maximum" }
    readable = { name = "cluster.store.readable", stat = "Maximum" }
    size     = { name = "cluster.instances.desired", stat = "Maximum" }
    busy     = { name = "instance.slots.busy", stat = "Sum" }
    workers  = { name = "instance.slots.busy", stat = "SampleCount" }
    slots    = { name = "instance.slots.limit", stat = "Sum" }
    waiting  = { name = "instance.jobs.waiting", stat = "Sum" }
    leases   = { name = "instance.leases.held", stat = "Sum" }
    ended    = { name = "instance.jobs.ended.all", stat = "Sum" }
    # Sent on every tick of a backlog, by each worker that reads the store.
    free = { name = "instance.slots.free.sample", stat = "Average" }
  }

  backlog_age_seconds = 10

  # Rounded, since Terraform would print 150 digits.
  levels = { for name, level in {
    # The most that is tracked while the step alarm is in charge, and what a fleet with no workers asks for.
    above_target = 1.05 * local.demand_utilization
    # Below the target, and above the 90% of it at which target tracking scales in.
    holding = 0.95 * local.demand_utilization
    # A worker with more free slots than this is not what a backlog is waiting for.
    spare_slots = local.demand_slots * (1 - local.demand_utilization)
  } : name => tonumber(format("%.9f", level)) }

  store_was_read = "FILL(queued, -1) >= 0"

  # When nobody tells what is running, a fleet at zero must still wake.
  none_running = "FILL(running, ${var.min_instances > 0 ? -1 : 0}) == 0"

  # Without the age, a moving queue would make the fleet oscillate. Without the free slots, one job
  # that nobody claims would drive it to its maximum. The average is noisy while a period fills, so the
  # queue must also be more than one worker has room for.
  backlog = "FILL(oldest, 0) >= ${local.backlog_age_seconds} AND FILL(free, 0) <= ${local.levels.spare_slots} AND queued > FILL(free, 0)"

  # Both sides of the ratio come from the same workers, so it holds when some of them are mute.
  fleet_expressions = {
    # A watcher beside mute workers is not an empty fleet.
    known  = "${local.store_was_read} AND (FILL(workers, 0) > 0 OR ${local.none_running})"
    demand = "queued + waiting + busy"
    # Workers that are Unlimited report no limit.
    capacity = "IF(FILL(slots, 0) > 0, slots, FILL(workers, 0) * ${local.demand_slots})"
  }

  tracking = {
    target = local.demand_utilization

    # Long enough for new tasks to start and show in a minute's data. Any shorter, and an old ratio is
    # multiplied by the new task count. A larger scale-out still passes.
    scale_out_cooldown = 180
    scale_in_cooldown  = 300

    result = "tracked"
    expressions = merge(local.fleet_expressions, {
      ratio = "IF(capacity > 0, demand / capacity, IF(demand > 0, ${local.levels.above_target}, 0))"
      # Target tracking multiplies an old ratio by a task count that the step alarm has since raised.
      # So the ratio is capped, but only while that alarm can fire.
      capped = "IF(FILL(free, -1) >= 0 AND ${local.backlog} AND ratio > ${local.levels.above_target}, ${local.levels.above_target}, ratio)"
      # An old low point that only gaps follow sets off the scale-in alarm. So a fleet that is known to be
      # there holds, by its own word or, where the limit on metrics leaves room, by that of ECS.
      unknown = "IF(FILL(workers, 0) > 0 OR ${local.store_was_read}${var.min_instances > 0 ? " OR FILL(cpu_samples, 0) > 0" : ""}, ${local.levels.holding})"
      }, var.min_instances > 0 ? {
      tracked = "IF(known, capped, unknown)"
      } : {
      # Asks for one task, so the last one goes alone, and any activity restarts its scale-in window.
      least   = "IF(FILL(workers, 0) > 1, ${local.levels.holding} / workers, IF(demand + running + leases + ended > 0, ${local.levels.holding}, 0))"
      tracked = "IF(known, IF(capped > least, capped, least), unknown)"
    })
  }

  # A job that was abandoned wakes a fleet with no tasks, so that one can rescue it. Only ECS can tell that
  # from a fleet whose workers are all mute. Its samples come late, so two minutes must agree.
  wake = {
    minutes     = 2
    result      = "abandoned"
    expressions = { abandoned = "IF(FILL(running, 0) > 0 AND FILL(workers, 0) + FILL(cpu_samples, 0) == 0, 1, 0)" }
  }

  step = {
    cooldown = 120
    # Long enough to hold a sample from every process.
    period = var.interval_seconds == 10 ? 10 : var.interval_seconds <= 30 ? 30 : 60
    # It fires when tasks_short is above 0, and adds the largest rung not above that, or the first.
    rungs = [1, 2, 4, 8, 16, 32, 64]

    result = "tasks_short"
    expressions = {
      # Within a minute, the free slots are the only sign that a worker reports.
      known       = "${local.store_was_read} AND (FILL(free, -1) >= 0 OR ${local.none_running})"
      backlog     = local.backlog
      tasks_short = "IF(known, IF(backlog, queued / ${local.demand_slots}, 0))"
    }
  }
}
