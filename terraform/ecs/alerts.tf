locals {
  # By the end of the alarm's name. Each one's expression "failing" is above 0 in a bad minute.
  alerts = {
    for name, alert in { demand = local.demand_alerts, wait = local.wait_alerts }[local.policy] : name => alert
    if !nonsensitive(contains(var.disabled_alerts, alert.key))
  }

  # So many tasks are never too many.
  allowed_tasks = max(var.min_instances, var.scheduled_min_instances)

  # Protected tasks outlast the need for them: by two shifts if they cannot read their service, and if they
  # drain, by the time to choose them and up to the drain's default limit of two hours.
  above_need_minutes = var.drains ? 150 : 60

  demand_alerts = {
    silent = {
      key         = "no_signal"
      missing     = "breaching"
      minutes     = 5
      description = "No worker reports, so the fleet keeps its size. Check that the tasks and any watcher are up, and look for push errors in their logs."
      expressions = {
        failing = (var.min_instances > 0
          ? "IF(FILL(workers, 0) > 0, 0, 1)"
          # A fleet at zero is healthy while its watcher reports and no job is running.
          : "IF(FILL(workers, 0) > 0 OR (FILL(readable, -1) >= 0 AND FILL(running, 0) == 0), 0, 1)"
        )
      }
    }
    store-unreadable = {
      key         = "store_unreadable"
      minutes     = 5
      description = "No process can read the queue's store, so the fleet keeps its size. The logs of the workers or the watcher give the cause."
      expressions = {
        failing = "IF(FILL(workers, 0) > 0 OR FILL(readable, -1) >= 0, 1 - FILL(readable, 0))"
      }
    }
    stalled = {
      key         = "stalled"
      minutes     = 10
      description = "Jobs are queued, but none is running or ending. Check that tasks start, and that they serve these queues."
      expressions = {
        failing = "IF(FILL(queued, 0) > 0 AND FILL(running, 0) + busy + ended == 0, 1, 0)"
      }
    }
    below-demand = {
      key         = "below_need"
      minutes     = 15
      description = "Demand stays above the fleet's slots, though max_instances allows more. Check the service's events and its scaling activities."
      expressions = merge(local.fleet_expressions, {
        # The workers' own count comes sooner, and ECS's has the mute ones too.
        tasks = "IF(FILL(workers, 0) > FILL(cpu_samples, 0), FILL(workers, 0), FILL(cpu_samples, 0))"
        # Another's target may allow more than max_instances says.
        failing = "IF(known, demand > capacity AND tasks ${var.create_scalable_target ? "<" : "!="} ${var.max_instances})"
      })
    }
    above-demand = {
      key = "above_need"
      # Target tracking takes 15 quiet minutes to begin, and a cooldown for each step.
      minutes       = local.above_need_minutes
      spare_minutes = 3
      description   = "Half of the service's tasks would meet its Demand. Check its scaling activities, and look for a stuck deployment, protected tasks or another scaling policy."
      expressions = merge(local.fleet_expressions, {
        # The last task may stay for a lease or for short jobs, which Demand does not show.
        failing = "IF(known, FILL(cpu_samples, 0) > ${max(local.allowed_tasks, 1)} AND 2 * demand <= ${local.demand_utilization} * capacity)"
      })
    }
  }

  size_expressions = {
    known   = local.size_is_known
    bounded = "IF(known, IF(size < ${var.min_instances}, ${var.min_instances}, IF(size > ${var.max_instances}, ${var.max_instances}, size)))"
    tasks   = "IF(FILL(live_tasks, 0) > 0, live_tasks, FILL(cpu_samples, 0))"
  }

  # None needs a metric of the workers, which may embed no sampler.
  wait_alerts = {
    no-size = {
      key         = "no_signal"
      missing     = "breaching"
      minutes     = 10 # a process that has just started is silent for five
      description = "No process publishes a size, so the fleet keeps the one it has. Check that the workers or the watcher are up, have the module's environment, and read a source that counts running jobs."
      expressions = {
        failing = "IF(${local.size_is_known}, 0, 1)"
      }
    }
    store-unreadable = merge(local.demand_alerts.store-unreadable, {
      expressions = {
        failing = "IF(FILL(readable, -1) == 0, 1, 0)"
      }
    })
    stalled = merge(local.demand_alerts.stalled, {
      expressions = {
        # Short jobs can all run between two samples. A young queue shows that, and so does a worker's count.
        moving  = "FILL(oldest, 60) < 60 OR FILL(ended, 0) > 0"
        failing = "IF(FILL(queued, 0) > 0 AND FILL(running, -1) == 0 AND moving == 0, 1, 0)"
      }
    })
    # A description cannot vary, but a notification quotes the datapoints. Jobs that wait while none runs are for stalled.
    target-missed = {
      key           = "target_missed"
      minutes       = 8
      spare_minutes = 2
      description   = "Jobs wait past the target. The alarm's value gives the cause. 3: a bottleneck, since more tasks finished no more jobs; look at what the jobs share, such as a database. 2: the fleet is at its maximum; raise max_instances. 1: neither; check that tasks start in time, and run scalesignal status."
      expressions = {
        cause   = "IF(FILL(bottleneck, 0) > 0, 3, IF(FILL(size, 0) >= ${var.max_instances}, 2, 1))"
        failing = "IF(FILL(overdue, 0) > 0 AND FILL(running, 0) > 0, cause, 0)"
      }
    }
    # A fifth covers a step's rounding, and the lag behind a size that keeps moving.
    below-size = merge(local.off_size, {
      key         = "below_need"
      description = "The service runs over a fifth fewer tasks than its size. Check its events and scaling activities, and look for another scaling policy."
      expressions = merge(local.size_expressions, {
        failing = "IF(known, 5 * (bounded - tasks) > bounded)"
      })
    })
    above-size = merge(local.off_size, {
      key         = "above_need"
      minutes     = local.above_need_minutes
      description = "The service runs over a fifth more tasks than its size. Check its scaling activities, and look for a stuck deployment, protected tasks or another scaling policy."
      expressions = merge(local.size_expressions, {
        failing = "IF(known, 5 * (tasks - bounded) > bounded AND tasks > ${local.allowed_tasks})"
      })
    })
  }

  off_size = {
    # A deployment doubles the tasks for a while. A fleet that grows from nothing at an even pace is over
    # a fifth short for five times as long as a task takes to start and be counted, here six minutes.
    # It cannot follow startup_seconds, since the provider refuses a number of periods that is not yet known.
    minutes       = 30
    spare_minutes = 3 # ECS's samples arrive later than ours
  }
}

resource "aws_cloudwatch_metric_alarm" "alert" {
  for_each = local.alerts

  alarm_name          = "${local.name}-${each.key}"
  alarm_description   = each.value.description
  comparison_operator = "GreaterThanThreshold"
  threshold           = 0
  # Some spare, since FILL also fills a minute whose data has yet to arrive.
  evaluation_periods  = each.value.minutes + try(each.value.spare_minutes, 1)
  datapoints_to_alarm = each.value.minutes
  treat_missing_data  = try(each.value.missing, "notBreaching")
  alarm_actions       = var.alarm_actions
  ok_actions          = var.ok_actions
  tags                = var.tags

  dynamic "metric_query" {
    for_each = local.metrics_of[each.key]
    content {
      id = metric_query.key

      metric {
        namespace   = metric_query.value.namespace
        metric_name = metric_query.value.name
        dimensions  = metric_query.value.dimensions
        stat        = metric_query.value.stat
        period      = 60
      }
    }
  }

  dynamic "metric_query" {
    for_each = each.value.expressions
    content {
      id          = metric_query.key
      expression  = metric_query.value
      return_data = metric_query.key == "failing"
    }
  }

  depends_on = [aws_iam_policy.task]
}

check "alerts_reach_someone" {
  assert {
    condition     = var.alarm_actions != null || length(local.alerts) == 0
    error_message = "The fleet's alerts go to nobody. Set alarm_actions, or set it to [] if you mean that."
  }
}
