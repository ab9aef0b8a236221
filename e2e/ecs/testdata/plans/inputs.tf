# The same inputs given plainly, as sensitive values and as unknown ones, under both policies.
locals {
  given = {
    fleet                   = "orders"
    cluster_arn             = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
    service_name            = "worker"
    service_id              = "id"
    queues                  = ["mail"]
    slots_per_instance      = 4
    interval_seconds        = 20
    min_instances           = 0
    max_instances           = 2
    scheduled_min_instances = 0
    target_utilization      = 0.5
    detail                  = true
    drains                  = true
    namespace               = "Acme"
    startup_seconds         = 30
    job_seconds             = 2
    hold_seconds            = 60
    alarm_actions           = ["arn:aws:sns:eu-west-1:123456789012:oncall"]
    ok_actions              = ["arn:aws:sns:eu-west-1:123456789012:chat"]
    tags                    = { team = "orders" }
    name_prefix             = "acme-"
    permissions_boundary    = "arn:aws:iam::123456789012:policy/boundary"
    log_retention_days      = 7
    per_queue               = { mail = { slots = 2 } }
    role_arn                = "arn:aws:iam::123456789012:role/own"
  }

  given_watcher = {
    image              = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/scalesignal:1"
    source             = "sqs"
    secret_arn         = "arn:aws:ssm:eu-west-1:123456789012:parameter/db"
    settings           = { SCALESIGNAL_SQS_QUEUE_URLS = "https://sqs.example/123456789012/mail", SCALESIGNAL_SQS_DELETES = "after-job" }
    sqs_queue_arns     = ["arn:aws:sqs:eu-west-1:123456789012:mail"]
    subnet_ids         = ["subnet-1"]
    security_group_ids = ["sg-1"]
    assign_public_ip   = true
    kms_key_arn        = "arn:aws:kms:eu-west-1:123456789012:key/1"
    cpu_architecture   = "ARM64"
  }
}

resource "terraform_data" "later" {
  input = merge(local.given, local.given_watcher)
}

module "plain" {
  source   = "../terraform/ecs"
  for_each = { demand = null, wait = 140 }

  fleet                   = local.given.fleet
  cluster_arn             = local.given.cluster_arn
  service_name            = local.given.service_name
  service_id              = local.given.service_id
  queues                  = local.given.queues
  slots_per_instance      = local.given.slots_per_instance
  interval_seconds        = local.given.interval_seconds
  min_instances           = local.given.min_instances
  max_instances           = local.given.max_instances
  scheduled_min_instances = local.given.scheduled_min_instances
  target_utilization      = local.given.target_utilization
  detail                  = local.given.detail
  drains                  = local.given.drains
  namespace               = local.given.namespace
  startup_seconds         = local.given.startup_seconds
  job_seconds             = local.given.job_seconds
  hold_seconds            = local.given.hold_seconds
  alarm_actions           = local.given.alarm_actions
  ok_actions              = local.given.ok_actions
  tags                    = local.given.tags
  name_prefix             = local.given.name_prefix
  permissions_boundary    = local.given.permissions_boundary
  log_retention_days      = local.given.log_retention_days
  per_queue               = each.value == null ? {} : local.given.per_queue
  watcher                 = local.given_watcher
  target_wait_seconds     = each.value
  policy                  = each.value == null ? "demand" : null
  dashboard               = true
  create_scalable_target  = true
  external_watcher        = false
  disabled_alerts         = ["stalled"]
}

module "sensitive" {
  source   = "../terraform/ecs"
  for_each = { demand = null, wait = 140 }

  fleet                   = sensitive(local.given.fleet)
  cluster_arn             = sensitive(local.given.cluster_arn)
  service_name            = sensitive(local.given.service_name)
  service_id              = sensitive(local.given.service_id)
  queues                  = sensitive(local.given.queues)
  slots_per_instance      = sensitive(local.given.slots_per_instance)
  interval_seconds        = sensitive(local.given.interval_seconds)
  min_instances           = sensitive(local.given.min_instances)
  max_instances           = sensitive(local.given.max_instances)
  scheduled_min_instances = sensitive(local.given.scheduled_min_instances)
  target_utilization      = sensitive(local.given.target_utilization)
  detail                  = sensitive(local.given.detail)
  drains                  = sensitive(local.given.drains)
  namespace               = sensitive(local.given.namespace)
  startup_seconds         = sensitive(local.given.startup_seconds)
  job_seconds             = sensitive(local.given.job_seconds)
  hold_seconds            = sensitive(local.given.hold_seconds)
  alarm_actions           = sensitive(local.given.alarm_actions)
  ok_actions              = sensitive(local.given.ok_actions)
  tags                    = sensitive(local.given.tags)
  name_prefix             = sensitive(local.given.name_prefix)
  permissions_boundary    = sensitive(local.given.permissions_boundary)
  log_retention_days      = sensitive(local.given.log_retention_days)
  per_queue               = sensitive(each.value == null ? {} : local.given.per_queue)
  watcher                 = sensitive(local.given_watcher)
  target_wait_seconds     = sensitive(each.value)
  policy                  = sensitive(each.value == null ? "demand" : null)
  dashboard               = sensitive(true)
  create_scalable_target  = sensitive(true)
  external_watcher        = sensitive(false)
  disabled_alerts         = sensitive(["stalled"])
}

module "unknown" {
  source   = "../terraform/ecs"
  for_each = { demand = null, wait = 140 }

  fleet                   = terraform_data.later.output.fleet
  cluster_arn             = terraform_data.later.output.cluster_arn
  service_name            = terraform_data.later.output.service_name
  service_id              = terraform_data.later.output.service_id
  queues                  = terraform_data.later.output.queues
  slots_per_instance      = terraform_data.later.output.slots_per_instance
  interval_seconds        = terraform_data.later.output.interval_seconds
  scheduled_min_instances = terraform_data.later.output.scheduled_min_instances
  target_utilization      = terraform_data.later.output.target_utilization
  detail                  = terraform_data.later.output.detail
  drains                  = true
  namespace               = terraform_data.later.output.namespace
  startup_seconds         = terraform_data.later.output.startup_seconds
  job_seconds             = terraform_data.later.output.job_seconds
  hold_seconds            = terraform_data.later.output.hold_seconds
  alarm_actions           = terraform_data.later.output.alarm_actions
  ok_actions              = terraform_data.later.output.ok_actions
  tags                    = terraform_data.later.output.tags
  name_prefix             = terraform_data.later.output.name_prefix
  permissions_boundary    = terraform_data.later.output.permissions_boundary
  log_retention_days      = terraform_data.later.output.log_retention_days
  per_queue               = each.value == null ? {} : terraform_data.later.output.per_queue

  watcher = merge({ for name in keys(local.given_watcher) : name => sensitive(terraform_data.later.output[name]) }, {
    task_role      = { arn = terraform_data.later.output.role_arn }
    execution_role = { arn = terraform_data.later.output.role_arn }
  })

  # These decide which resources exist. The bounds do so only under the Wait policy.
  min_instances          = 0
  max_instances          = 2
  target_wait_seconds    = each.value
  policy                 = each.value == null ? "demand" : null
  dashboard              = true
  create_scalable_target = true
  external_watcher       = false
  disabled_alerts        = ["stalled"]
}
