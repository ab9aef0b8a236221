# Every configuration under test, so that one plan serves them all.
locals {
  configurations = {
    default = { fleet = "orders-prod" }
    to_zero = { fleet = "orders-zero", min_instances = 0 }
    unusual = {
      fleet              = "a\"b' $${x} %%{y} \\ ) + SUM(queued) <c>"
      namespace          = "Acme/Jobs"
      slots_per_instance = 20
      target_utilization = 0.55
      interval_seconds   = 20
    }
    slow     = { fleet = "orders prod", interval_seconds = 60 }
    odd_pace = { fleet = "Orders-Prod", interval_seconds = 15 }

    wait_alone   = { fleet = "wait-alone", target_wait_seconds = 140 }
    wait_drains  = { fleet = "wait-drains", target_wait_seconds = 140, slots_per_instance = 8, target_utilization = 0.7, max_instances = 12, drains = true }
    wait         = { fleet = "wait", target_wait_seconds = 140, slots_per_instance = 8, target_utilization = 0.7 }
    wait_to_zero = { fleet = "wait-zero", target_wait_seconds = 140, slots_per_instance = 8, target_utilization = 0.7, min_instances = 0 }
    wait_unusual = {
      fleet               = "wait-unusual"
      namespace           = "Acme/Jobs"
      target_wait_seconds = 600
      startup_seconds     = 150
      job_seconds         = 0.25
      hold_seconds        = 120
      per_queue           = { "mail & \"sms\"" = { target_wait_seconds = 200 }, video = { slots = 2 } }
      min_instances       = 9
      max_instances       = 30
      slots_per_instance  = 20
      target_utilization  = 0.55
      interval_seconds    = 20
    }
  }
}

module "scaling" {
  source   = "../terraform/ecs"
  for_each = local.configurations

  cluster_arn  = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
  service_name = each.key
  dashboard    = true

  fleet              = each.value.fleet
  namespace          = try(each.value.namespace, null)
  min_instances      = try(each.value.min_instances, null)
  slots_per_instance = try(each.value.slots_per_instance, null)
  target_utilization = try(each.value.target_utilization, null)
  interval_seconds   = try(each.value.interval_seconds, null)
  max_instances      = try(each.value.max_instances, null)

  target_wait_seconds = try(each.value.target_wait_seconds, null)
  policy              = can(each.value.target_wait_seconds) ? null : "demand"
  startup_seconds     = try(each.value.startup_seconds, null)
  job_seconds         = try(each.value.job_seconds, null)
  hold_seconds        = try(each.value.hold_seconds, null)
  per_queue           = try(each.value.per_queue, null)
  drains              = try(each.value.drains, null)

  watcher = try(each.value.min_instances, 1) > 0 ? null : {
    image              = "registry.example/scalesignal:1"
    source             = "river"
    secret_arn         = "arn:aws:ssm:eu-west-1:123456789012:parameter/database"
    subnet_ids         = ["subnet-1"]
    security_group_ids = ["sg-1"]
  }
}

# The Demand policy can be planned before its bounds are known.
resource "terraform_data" "bound" {
  input = 2
}

module "late_bounds" {
  source = "../terraform/ecs"

  fleet         = "late"
  cluster_arn   = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
  service_name  = "late"
  policy        = "demand"
  min_instances = terraform_data.bound.output
  max_instances = terraform_data.bound.output
}

# Targets of the user's own, for their alerts.
module "own_target" {
  source   = "../terraform/ecs"
  for_each = { default = null, wait = 140 }

  fleet                   = local.configurations[each.key].fleet
  cluster_arn             = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
  service_name            = each.key
  target_wait_seconds     = each.value
  policy                  = each.value == null ? "demand" : null
  create_scalable_target  = false
  max_instances           = 4
  scheduled_min_instances = 3
}

output "configurations" {
  value = local.configurations
}

output "environments" {
  value = { for name, scaling in module.scaling : name => scaling.environment }
}
