locals {
  highest = "${local.newest_by_minute} | summarize Value = max(Value) by Minute, Name"
  total   = "${local.newest_by_minute} | summarize Value = sum(Value) by Minute, Name"

  jobs_chart     = { title = "Jobs in the store", query = "${local.fleet_rows} | where Name in (${local.metric.queued}, ${local.metric.running}) ${local.highest}" }
  oldest_chart   = { title = "Oldest queued job, in seconds", query = "${local.fleet_rows} | where Name == ${local.metric.oldest} ${local.highest}" }
  readable_chart = { title = "Store readable", query = "${local.fleet_rows} | where Name == ${local.metric.readable} ${local.highest}" }

  wait_chart = {
    title = "Oldest queued job, in seconds"
    query = join(" ", [
      "${local.fleet_rows} | where Name in (${local.metric.oldest}, ${local.metric.overdue})",
      local.newest_by_minute,
      "| summarize Oldest = max(iff(Name == ${local.metric.oldest}, Value, 0.0)), PastItsTarget = max(iff(Name == ${local.metric.overdue}, Value, 0.0)) by Minute",
      "| project Minute, Oldest, PastItsTarget, Target = ${coalesce(var.target_wait_seconds, 0)}",
    ])
  }

  demand_charts = [
    # A chart has no past hour for each minute, so it believes all of the store's running jobs.
    { title = "Demand", query = "${local.fleet_rows} ${local.reading_by_minute} | where ${local.known} | project Minute, Demand = Queued + max_of(Waiting + Busy, Running)" },
    { title = "Workers reporting", query = "${local.fleet_rows} ${local.reading_by_minute} | project Minute, Workers" },
    local.jobs_chart,
    { title = "Slots, and jobs at the workers", query = "${local.fleet_rows} | where Name in (${local.metric.limit}, ${local.metric.busy}, ${local.metric.waiting}) ${local.total}" },
    local.oldest_chart,
    local.readable_chart,
  ]

  wait_charts = concat(
    [{ title = "Size", query = "${local.fleet_rows} | where Name == ${local.metric.desired} ${local.highest}" }],
    local.counts_replicas ? [{ title = "Replicas", query = "${local.replica_rows} | summarize Replicas = max(Maximum) by Minute = bin(TimeGenerated, 1m)" }] : [],
    [local.jobs_chart, local.wait_chart, local.readable_chart],
  )

  charts = local.waits ? local.wait_charts : local.demand_charts
}

resource "azurerm_application_insights_workbook" "this" {
  count = var.dashboard ? 1 : 0

  name                = uuidv5("url", "${var.resource_group_name}/${local.name}")
  resource_group_name = var.resource_group_name
  location            = var.location
  display_name        = "${var.name_prefix}Fleet ${var.fleet}"
  source_id           = lower(azurerm_log_analytics_workspace.this.id)
  tags                = var.tags

  data_json = jsonencode({
    version = "Notebook/1.0"
    items = [for chart in local.charts : {
      type        = 3 # a query
      name        = chart.title
      customWidth = "50"
      content = {
        version       = "KqlItem/1.0"
        title         = chart.title
        query         = chart.query
        queryType     = 0 # logs
        resourceType  = "microsoft.operationalinsights/workspaces"
        timeContext   = { durationMs = 4 * 60 * 60 * 1000 }
        visualization = "timechart"
        size          = 0
        aggregation   = 2 # the legend shows the maximum; its default adds up the minutes
      }
    }]
  })
}
