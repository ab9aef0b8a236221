locals {
  # Both policies have all but the last, so switching policy changes them in place.
  alert_keys = ["above_need", "below_need", "no_signal", "stalled", "store_unreadable", "target_missed"]
  # A for_each takes nothing sensitive, and the keys are no secret. Nor anything unknown, as the target may be.
  enabled_alerts = nonsensitive(sensitive(setsubtract(local.alert_keys, setunion(var.disabled_alerts, var.policy == null ? [] : ["target_missed"]))))

  reporting  = "(${local.workers} or vector(0))"
  crema_logs = var.create_crema ? "the logs of the Cloud Run service ${local.name}-crema" : "your CREMA's logs"

  alerts = merge(local.waits ? local.wait_alerts : local.demand_alerts, {
    store_unreadable = {
      title   = "cannot read its store"
      query   = "${local.readable} == 0"
      seconds = 300
      advice  = "No instance can read the queue, so the fleet holds its size. The workers' and the watcher's logs name the cause."
    }
  })

  demand_alerts = {
    no_signal = {
      title   = "is silent"
      query   = "absent(${local.readable}) or (${local.running} > 0 unless ${local.busy})"
      seconds = 300
      advice  = "Nothing reports, or jobs are running and no worker reports. Look for push errors in the workers' logs, and check that they have CPU between requests."
    }
    # The workers' word comes first: a store counts a crashed worker's jobs as running until it rescues them.
    stalled = {
      title   = "has jobs queued and none running"
      query   = "${local.queued} > 0 unless (${local.busy} or ${local.running}) > 0"
      seconds = 300
      advice  = "Check that workers start, and that they claim from every queue that the fleet reports."
    }
    below_need = {
      title   = "stays below its Demand"
      query   = "(${local.queued} + (${local.held} or (vector(0) unless ${local.running} > 0))) > ${local.demand_slots} * (${local.reporting} < ${var.max_instances})"
      seconds = 600
      advice  = "There are more jobs than slots, and fewer workers than the maximum. Read ${local.crema_logs}, and check the region's quota."
    }
    above_need = {
      title   = "stays above its Demand"
      query   = "${local.instances} > ${local.highest_need} and ${local.demand}"
      seconds = 600
      advice  = "Cloud Run runs more instances than the jobs need, and bills for them. Read ${local.crema_logs}."
    }
  }

  # Cloud Run samples its own count once a minute, shows it up to two minutes later, and has none for a fleet at zero.
  workload_matchers = join(",", [
    var.workload.type == "service" ? "monitored_resource=\"cloud_run_revision\"" : "monitored_resource=\"cloud_run_worker_pool\"",
    "project_id=\"${var.project}\",location=\"${var.region}\",${var.workload.type}_name=\"${var.workload.name}\"",
  ])
  instances = "(sum(last_over_time(run_googleapis_com:container_instance_count{${local.workload_matchers}}[4m])) or vector(0))"

  # The count trails a moving size, so it is held to the range of the last ten minutes' sizes.
  lowest_size  = "clamp(min(min_over_time(${local.series.desired}[10m])), ${var.min_instances}, ${var.max_instances})"
  highest_size = "clamp(max(max_over_time(${local.series.desired}[10m])), ${var.min_instances}, ${var.max_instances})"

  # The most that CREMA can have asked for in that time under Demand, which is twice as long as it holds a count.
  highest_need = "clamp(ceil(max_over_time((${local.demand_query})[10m:${var.interval_seconds}s]) / ${local.threshold}), ${var.min_instances}, ${var.max_instances})"

  # Each cause is a series of its own, and a change of series would restart a duration. So the query counts the minutes.
  # Jobs that wait while none runs are for stalled.
  overdue = "max(${local.newest.overdue})"
  late    = "count_over_time((${local.overdue} > 0 and ${local.running} > 0)[10m:1m]) >= 8"
  late_cause = join(" or on() ", [
    for cause in [
      { name = "bottleneck", holds = "max(max_over_time(${local.series.bottleneck}[10m])) > 0" },
      { name = "maximum", holds = "max(max_over_time(${local.series.desired}[10m])) >= ${var.max_instances}" },
      { name = "other", holds = "vector(1)" },
    ] : "label_replace(${cause.holds}, \"cause\", \"${cause.name}\", \"cause\", \"\")"
  ])

  # These read no instance gauge, since the workers may embed nothing.
  wait_alerts = {
    no_signal = {
      title   = "has no size"
      query   = "absent(${local.size})"
      seconds = 600
      advice  = "Nothing publishes a size, so the fleet holds its count. Check that the workers or the watcher have the module's environment, and look in their logs for push errors and event=size_unknown. Processes that live under ten minutes need a watcher."
    }
    stalled = {
      title   = "has jobs queued and none running"
      query   = "${local.queued} > 0 unless ${local.running} > 0"
      seconds = 300
      advice  = "Check that workers start, and that they claim from every queue that the fleet reports."
    }
    below_need = {
      title   = "stays below its size"
      query   = "${local.instances} < ${local.lowest_size} and ${local.size}"
      seconds = 600
      advice  = "Cloud Run runs fewer instances than the size asks for. Read ${local.crema_logs}, and check the region's quota."
    }
    target_missed = {
      title   = "misses its wait target"
      query   = "(${local.late_cause}) and on() (${local.late})"
      seconds = 60
      advice  = "Jobs wait past the target, and the incident's label `cause` says why. `maximum`: raise max_instances. `bottleneck`: more instances finished no more jobs, so look at what the jobs share, such as a database. `other`: check that instances start in time, and run `scalesignal status`."
    }
    above_need = {
      title   = "stays above its size"
      query   = "${local.instances} > ${local.highest_size} and ${local.size}"
      seconds = 600
      advice  = "Cloud Run runs more instances than the size asks for, and bills for them. Read ${local.crema_logs}."
    }
  }
}

resource "google_monitoring_alert_policy" "this" {
  for_each = local.enabled_alerts

  project               = var.project
  display_name          = "${var.name_prefix}Fleet ${var.fleet} ${local.alerts[each.key].title}"
  combiner              = "OR"
  severity              = "ERROR"
  user_labels           = var.labels
  notification_channels = var.notification_channels

  conditions {
    display_name = "The fleet ${local.alerts[each.key].title}"

    condition_prometheus_query_language {
      query               = local.alerts[each.key].query
      duration            = "${local.alerts[each.key].seconds}s"
      evaluation_interval = "60s"
      # The metrics do not exist until the first push.
      disable_metric_validation = true
    }
  }

  documentation {
    mime_type = "text/markdown"
    content   = local.alerts[each.key].advice
  }

  depends_on = [google_project_service.this]
}

check "alerts_reach_someone" {
  assert {
    condition     = var.notification_channels != null || length(local.enabled_alerts) == 0
    error_message = "The fleet's alerts go to nobody. Set notification_channels, or set it to [] if you mean that."
  }
}
