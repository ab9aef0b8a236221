locals {
  # lines maps the id of a metric or an expression to its label. Whatever else is named stays hidden.
  graphs = concat({ demand = local.demand_graphs, wait = local.wait_graphs }[local.policy], [
    { title = "Store", lines = { readable = "Readable", collection_errors = "Collection errors" }, expressions = {} },
  ])

  wait_graphs = [
    { title = "Size and tasks", lines = { size = "Size", bounded = "Size within the bounds", tasks = "Tasks" }, expressions = local.size_expressions },
    { title = "Oldest queued job", lines = { oldest = "Seconds", target = "Target", overdue = "Past its target" }, expressions = { target = "TIME_SERIES(${coalesce(var.target_wait_seconds, 0)})" } },
    { title = "Jobs", lines = { queued = "Queued", running = "Running" }, expressions = {} },
  ]

  demand_graphs = [
    {
      title       = "Demand and slots"
      lines       = { known_demand = "Demand", capacity = "Slots" }
      expressions = merge(local.fleet_expressions, { known_demand = "IF(known, demand)" })
    },
    {
      title       = "What target tracking reads"
      lines       = { (local.tracking.result) = "Tracked", target = "Target" }
      expressions = merge(local.tracking.expressions, { target = "TIME_SERIES(${local.demand_utilization})" })
    },
    { title = "Jobs", lines = { queued = "Queued", running = "Running", waiting = "Waiting for a slot", busy = "Busy" }, expressions = {} },
    { title = "Oldest queued job", lines = { oldest = "Seconds" }, expressions = {} },
    { title = "Workers", lines = { workers = "Reporting" }, expressions = {} },
    { title = "Jobs ended", lines = { ended = "A minute" }, expressions = {} },
  ]
}

resource "aws_cloudwatch_dashboard" "this" {
  count = var.dashboard ? 1 : 0

  dashboard_name = local.name
  dashboard_body = jsonencode({
    # Otherwise a wide view lengthens the period, and a sum reads that many times too high.
    periodOverride = "inherit"
    widgets = [for graph in local.graphs : {
      type   = "metric"
      width  = 12
      height = 6
      properties = {
        title  = graph.title
        region = local.region
        view   = "timeSeries"
        period = 60
        yAxis  = { left = { min = 0 } }
        metrics = concat(
          [
            for id, metric in local.series : flatten([
              metric.namespace, metric.name, [for name, value in metric.dimensions : [name, value]],
              { id = id, stat = metric.stat, label = lookup(graph.lines, id, id), visible = contains(keys(graph.lines), id) },
            ]) if contains(regexall("\\w+", join(" ", keys(graph.lines), values(graph.expressions))), id)
          ],
          [
            for id, expression in graph.expressions :
            [{ id = id, expression = expression, label = lookup(graph.lines, id, id), visible = contains(keys(graph.lines), id) }]
          ],
        )
      }
    }]
  })

  lifecycle {
    precondition {
      condition     = length(setintersection([var.fleet, var.namespace], [".", "..."])) == 0
      error_message = "A dashboard reads \".\" and \"...\" as ditto marks. Rename the fleet or namespace, or set dashboard to false."
    }
  }

  depends_on = [aws_iam_policy.task]
}
