locals {
  charts = local.waits ? local.wait_charts : local.demand_charts

  wait_charts = [
    { title = "Size and instances", lines = { Size = local.size, Instances = local.instances } },
    { title = "Jobs", lines = { Queued = local.queued, Running = local.running } },
    { title = "Oldest queued job, in seconds", lines = { Oldest = local.oldest, Target = "vector(${coalesce(var.target_wait_seconds, 0)})", "Past its target" = local.overdue } },
    { title = "Store readable", lines = { Readable = local.readable } },
  ]

  demand_charts = [
    { title = "Demand and slots", lines = { Demand = local.demand, Slots = local.limit } },
    { title = "Jobs", lines = { Queued = local.queued, Running = local.running, Waiting = local.waiting, Busy = local.busy } },
    { title = "Workers reporting", lines = { Workers = local.workers } },
    { title = "Oldest queued job, in seconds", lines = { Oldest = local.oldest } },
    { title = "Store readable", lines = { Readable = local.readable } },
    { title = "Jobs ended a second", lines = { "$${labels.outcome}" = "sum by (outcome) (rate(${local.series.ended}[5m]))" } },
  ]
}

resource "google_monitoring_dashboard" "this" {
  count = var.dashboard ? 1 : 0

  project = var.project
  dashboard_json = jsonencode(merge(length(var.labels) == 0 ? {} : { labels = var.labels }, {
    displayName = "${var.name_prefix}Fleet ${var.fleet}"
    gridLayout = {
      columns = "2"
      widgets = [for chart in local.charts : {
        title = chart.title
        xyChart = {
          dataSets = [for legend, query in chart.lines : {
            legendTemplate  = legend
            plotType        = "LINE"
            targetAxis      = "Y1"
            timeSeriesQuery = { prometheusQuery = query }
          }]
        }
      }]
    }
  }))

  depends_on = [google_project_service.this]
}
