locals {
  # These follow a choice of rows. Every gauge arrives at least once a minute.
  newest_by_minute = "| summarize arg_max(TimeGenerated, Value) by Minute = bin(TimeGenerated, 1m), Instance, Name"
  reading_by_minute = join(" ", [
    "| where Name in (${local.terms}, ${local.gates})",
    local.newest_by_minute,
    "| summarize ${local.reading},",
    "Reports = countif(Name == ${local.metric.readable}),",
    "Readable = max(iff(Name == ${local.metric.readable}, Value, 0.0)) by Minute",
  ])

  not_mute = "(Workers > 0 or Running == 0)"

  # The autoscaler ignores a shortfall of up to a tenth.
  tolerated_per_worker = format("%.3f", max(local.demand_slots, 1.1 * local.threshold))

  store_by_minute = join(" ", [
    "| where Name in (${local.metric.desired}, ${local.metric.queued}, ${local.metric.running}, ${local.metric.readable})",
    local.newest_by_minute,
    "| summarize Sizes = countif(Name == ${local.metric.desired}),",
    "Queued = max(iff(Name == ${local.metric.queued}, Value, 0.0)),",
    "Running = max(iff(Name == ${local.metric.running}, Value, 0.0)),",
    "Reports = countif(Name == ${local.metric.readable}),",
    "Readable = max(iff(Name == ${local.metric.readable}, Value, 0.0)) by Minute",
  ])

  alerts = merge(
    { for name, alert in local.minute_alerts : name => merge(alert, {
      query = join(" ", [
        "${local.fleet_rows} | where TimeGenerated > ago(${alert.minutes}m)",
        local.waits ? local.store_by_minute : local.reading_by_minute,
        "| summarize Minutes = countif(${alert.where}) | where Minutes ${alert.fires}",
      ])
    }) },
    local.counts_replicas ? local.replica_alerts : { above_need = local.too_many_workers_alert },
    { for name, alert in { target_missed = local.target_missed_alert } : name => alert if nonsensitive(local.waits) },
  )
  enabled_alerts = nonsensitive(setsubtract(keys(local.alerts), var.disabled_alerts))

  # Jobs that wait while none runs are for stalled.
  target_missed_alert = {
    title   = "misses its wait target"
    minutes = 10
    query = join(" ", [
      "${local.fleet_rows} | where TimeGenerated > ago(10m) and Name in (${local.metric.overdue}, ${local.metric.bottleneck}, ${local.metric.desired}, ${local.metric.running})",
      "| summarize Overdue = max(iff(Name == ${local.metric.overdue}, Value, 0.0)),",
      "Running = max(iff(Name == ${local.metric.running}, Value, 0.0)),",
      "Limited = max(iff(Name == ${local.metric.bottleneck}, Value, 0.0)),",
      "Size = max(iff(Name == ${local.metric.desired}, Value, 0.0)) by Minute = bin(TimeGenerated, 1m)",
      "| summarize Minutes = countif(Overdue > 0 and Running > 0), Bottleneck = max(Limited), Largest = max(Size) | where Minutes >= 8",
      "| project Cause = iff(Bottleneck > 0, \"bottleneck\", iff(Largest >= ${var.max_instances}, \"maximum\", \"other\"))",
    ])
    advice = "Jobs wait past the target, and the dimension Cause says why. maximum: raise max_instances. bottleneck: more replicas finished no more jobs, so look at what the jobs share, such as a database. other: check that replicas start in time, and run scalesignal status."
  }

  # Renaming an alert would replace it.
  alert_names = { no_signal = "silent", below_need = "below-demand" }

  # Each counts the minutes of its window in which a condition held, and leaves two for ingestion.
  minute_alerts = merge(local.waits ? local.wait_alerts : local.demand_alerts, {
    store_unreadable = {
      title   = "cannot read its store"
      minutes = 10
      where   = "Reports > 0 and Readable == 0"
      fires   = ">= 8"
      advice  = "No instance can read the queue, so the fleet holds its size. The workers' and the watcher's logs name the cause."
    }
  })

  demand_alerts = {
    no_signal = {
      title   = "is silent"
      minutes = 10
      where   = "Reports > 0 and ${local.not_mute}"
      fires   = "<= 2"
      advice  = "Nothing reports, or jobs are running and no worker reports. Look for push errors in the workers' logs."
    }
    # The workers' word comes first: a store counts a crashed worker's jobs as running until it rescues them.
    stalled = {
      title   = "has jobs queued and none running"
      minutes = 10
      where   = "Queued > 0 and iff(Workers > 0, Busy, Running) == 0"
      fires   = ">= 8"
      advice  = "Check that workers start, and that they claim from every queue that the fleet reports."
    }
    below_need = {
      title   = "stays below its Demand"
      minutes = 15
      where   = "Readers > 0 and ${local.not_mute} and ${local.reported} > Workers * ${local.tolerated_per_worker} and Workers < ${var.max_instances}"
      fires   = ">= 13"
      advice  = "There are more jobs than slots, and fewer workers than the maximum. Read the app's system log: the scaler's password may have expired, or the environment may be out of quota."
    }
  }

  # These read no instance gauge, since the workers may embed nothing.
  wait_alerts = {
    no_signal = {
      title   = "has no size"
      minutes = 10
      where   = "Sizes > 0"
      fires   = "== 0"
      advice  = "Nothing publishes a size, so the fleet holds its count. Check that the workers or the watcher have the module's environment, and look in their logs for push errors and event=size_unknown. Processes that live under ten minutes need a watcher."
    }
    stalled = {
      title   = "has jobs queued and none running"
      minutes = 10
      where   = "Queued > 0 and Running == 0"
      fires   = ">= 8"
      advice  = "Check that workers start, and that they claim from every queue that the fleet reports."
    }
  }
}

resource "azurerm_monitor_scheduled_query_rules_alert_v2" "this" {
  for_each = local.enabled_alerts

  name                    = "${local.name}-${lookup(local.alert_names, each.key, replace(each.key, "_", "-"))}"
  resource_group_name     = var.resource_group_name
  location                = var.location
  display_name            = "Fleet ${var.fleet} ${local.alerts[each.key].title}"
  description             = local.alerts[each.key].advice
  scopes                  = [azurerm_log_analytics_workspace.this.id]
  severity                = 1
  evaluation_frequency    = "PT5M"
  window_duration         = "PT${local.alerts[each.key].minutes}M"
  auto_mitigation_enabled = true
  # A new table takes minutes to show in queries.
  skip_query_validation = true
  tags                  = var.tags

  criteria {
    query                   = local.alerts[each.key].query
    time_aggregation_method = "Count"
    operator                = "GreaterThan"
    threshold               = 0

    dynamic "dimension" {
      for_each = each.key == "target_missed" ? ["Cause"] : []
      content {
        name     = dimension.value
        operator = "Include"
        values   = ["*"]
      }
    }
  }

  dynamic "action" {
    for_each = nonsensitive(length(coalesce(var.action_group_ids, [])) == 0) ? [] : [var.action_group_ids]
    content {
      action_groups = action.value
    }
  }

  depends_on = [azurerm_log_analytics_workspace_table_custom_log.this]
}

check "alerts_reach_someone" {
  assert {
    condition     = var.action_group_ids != null || length(local.enabled_alerts) == 0
    error_message = "The fleet's alerts go to nobody. Set action_group_ids, or set it to [] if you mean that."
  }
}
