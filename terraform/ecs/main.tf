locals {
  # Not from a data source: depends_on would put off its read, and every name with it.
  region  = local.cluster.region
  cluster = regex("^arn:(?P<partition>[^:]+):ecs:(?P<region>[^:]+):(?P<account>[^:]+):cluster/(?P<name>.+)$", var.cluster_arn)

  # The hash covers all that tells one fleet's series from another's, whatever the slug loses.
  # The slug gives way to a prefix, so that a role's name keeps to IAM's 64 characters.
  slug = substr(replace(var.fleet, "/[^A-Za-z0-9]+/", "-"), 0, min(24, 27 - length(var.name_prefix)))
  name = "${var.name_prefix}scalesignal-${local.slug}-${substr(sha256(jsonencode([local.region, var.namespace, var.fleet])), 0, 10)}"

  # The fleet's name is only ever the value of this dimension, never part of an expression.
  dimensions = { Fleet = var.fleet }

  # Any input may be sensitive, but what for_each takes may not. So whatever decides its keys is nonsensitive.
  policy = nonsensitive(local.follows_size) ? "wait" : "demand"

  # All that an alarm or a graph may name, by id.
  series = merge({
    for id, metric in merge(local.metrics, {
      overdue           = { name = "cluster.jobs.overdue_seconds", stat = "Maximum" }
      bottleneck        = { name = "cluster.bottleneck", stat = "Maximum" }
      collection_errors = { name = "sampler.collection_errors", stat = "Sum" }
    }) : id => merge(metric, { namespace = var.namespace, dimensions = local.dimensions })
    }, {
    for id, metric in {
      # Each running task adds one sample a minute, or three with 20-second metrics. With no task there is no point.
      cpu_samples = { name = "CPUUtilization", stat = "SampleCount" }
      # It is right at either resolution, but is new, and a region may lack it.
      live_tasks = { name = "LiveTaskCount", stat = "Average" }
    } : id => merge(metric, { namespace = "AWS/ECS", dimensions = { ClusterName = local.cluster.name, ServiceName = var.service_name } })
  })

  # An alarm is billed for each metric, so each gets only those that its expressions name.
  metrics_of = {
    for reader, query in merge(local.alerts, { tracking = local.tracking, step = local.step, wake = local.wake, sleep = local.sleep }) : reader => {
      for id, metric in local.series : id => metric
      if nonsensitive(contains(regexall("\\w+", join(" ", values(query.expressions))), id))
    }
  }

  shared_environment = merge(local.sizing_environment, {
    AWS_REGION                       = local.region
    SCALESIGNAL_CLOUDWATCH_NAMESPACE = var.namespace
    SCALESIGNAL_FLEET                = var.fleet
    SCALESIGNAL_INTERVAL             = "${var.interval_seconds}s"
    SCALESIGNAL_DETAIL               = tostring(var.detail)
  }, length(var.queues) == 0 ? {} : { SCALESIGNAL_QUEUES = join(",", var.queues) })
}
