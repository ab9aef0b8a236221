locals {
  bands_by_name = { for band in jsondecode(nonsensitive(jsonencode(local.bands))) : "size-${band.from}" => band }

  # A size above the band gives -1, not a gap: an alarm looks past a gap to an older point, and would stay on.
  # No size gives a gap, since the newest period may only be late.
  band_queries = merge(
    { for name, band in local.bands_by_name : name => {
      period      = local.band_period
      metrics     = { size = local.series.size }
      expressions = { in_band = "IF(${local.size_is_known}, ${band.below == null ? "size" : "IF(size < ${band.below}, size, -1)"})" }
    } },
    { for name, band in local.bands_by_name : name => {
      period      = 60
      metrics     = local.metrics_of.sleep
      expressions = local.sleep.expressions
    } if band.below == 1 },
  )
}

resource "aws_appautoscaling_policy" "band" {
  for_each = local.bands_by_name

  name               = "${local.name}-${each.key}"
  policy_type        = "StepScaling"
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = local.resource_id

  step_scaling_policy_configuration {
    adjustment_type         = "ExactCapacity"
    cooldown                = 0 # the samplers hold the size
    metric_aggregation_type = "Maximum"

    # Bounds count from the alarm's threshold.
    dynamic "step_adjustment" {
      for_each = each.value.steps
      iterator = step
      content {
        metric_interval_lower_bound = step.value.from - each.value.from
        metric_interval_upper_bound = try(each.value.steps[step.key + 1].from - each.value.from, null)
        scaling_adjustment          = step.value.size
      }
    }
  }

  lifecycle {
    replace_triggered_by = [terraform_data.service.id]
  }

  depends_on = [aws_iam_policy.task]
}

resource "aws_cloudwatch_metric_alarm" "band" {
  for_each = local.bands_by_name

  alarm_name          = "${local.name}-${each.key}"
  alarm_description   = "Sets the service's task count while the size is in this band. It fires in normal use, and is not an alert."
  comparison_operator = "GreaterThanThreshold"
  # Half below, so that no size falls on the edge of a step.
  threshold           = each.value.from - 0.5
  evaluation_periods  = 1
  datapoints_to_alarm = 1
  treat_missing_data  = "notBreaching"
  alarm_actions       = [aws_appautoscaling_policy.band[each.key].arn]
  tags                = var.tags

  dynamic "metric_query" {
    for_each = local.band_queries[each.key].metrics
    content {
      id = metric_query.key

      metric {
        namespace   = metric_query.value.namespace
        metric_name = metric_query.value.name
        dimensions  = metric_query.value.dimensions
        stat        = metric_query.value.stat
        period      = local.band_queries[each.key].period
      }
    }
  }

  dynamic "metric_query" {
    for_each = local.band_queries[each.key].expressions
    content {
      id          = metric_query.key
      expression  = metric_query.value
      return_data = metric_query.key == "in_band"
    }
  }
}

check "one_follower" {
  assert {
    # A schedule explains a target of the user's own, and only moves its bounds.
    condition     = !local.follows_size || var.create_scalable_target || var.scheduled_min_instances > 0
    error_message = "The Wait policy sets the service's task count outright, and would fight any other scaling policy on it. Make sure that this is the only one. Pools that share a service need one module, with per_queue."
  }
}

check "target_wait_allows_a_start" {
  assert {
    condition = alltrue([
      for target in concat([var.target_wait_seconds], [for queue in var.per_queue : lookup(queue, "target_wait_seconds", null)]) :
      target >= var.startup_seconds + 20 if target != null
    ])
    error_message = "New tasks come too late for a wait target under startup_seconds plus 20. Raise the target, or keep spare tasks with min_instances or a lower target_utilization."
  }
}
