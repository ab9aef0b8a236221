# Blue/green, under either policy. The two apps take from the same queues, so they are one fleet with one module.
# Add green to colours, check it, and then remove blue. Until then each app runs the whole size.
#
# app_id is left out, since no app lasts. The alert above_need then counts the workers of both, and so tells of
# a colour that was left running.

module "blue_green" {
  source = "../../terraform/containerapps"

  fleet               = "orders"
  resource_group_name = var.resource_group_name
  location            = var.location
  worker_identity     = var.worker_identity
  scaler              = merge(var.scaler, { secret_name = "scaler-password" })
  target_wait_seconds = 180

  action_group_ids = [] # name who is on call
}

resource "azurerm_container_app" "blue_green" {
  for_each = var.colours

  name                         = "orders-${each.key}"
  resource_group_name          = var.resource_group_name
  container_app_environment_id = var.environment_id
  workload_profile_name        = "Consumption"
  revision_mode                = "Single"

  identity {
    type         = "UserAssigned"
    identity_ids = [var.worker_identity.id]
  }

  secret {
    name  = "scaler-password"
    value = var.scaler_password
  }

  template {
    min_replicas                = module.blue_green.scale.min_replicas
    max_replicas                = module.blue_green.scale.max_replicas
    polling_interval_in_seconds = module.blue_green.scale.polling_interval_in_seconds
    cooldown_period_in_seconds  = module.blue_green.scale.cooldown_period_in_seconds

    custom_scale_rule {
      name             = module.blue_green.scale_rule.name
      custom_rule_type = module.blue_green.scale_rule.custom_rule_type
      metadata         = module.blue_green.scale_rule.metadata

      authentication {
        secret_name       = module.blue_green.scale_rule.authentication[0].secret_name
        trigger_parameter = module.blue_green.scale_rule.authentication[0].trigger_parameter
      }
    }

    container {
      name   = "worker"
      image  = each.value
      cpu    = 0.5
      memory = "1Gi"

      dynamic "env" {
        for_each = module.blue_green.environment
        content {
          name  = env.key
          value = env.value
        }
      }
    }
  }
}
