# A higher minimum in business hours, under either policy. An app follows whichever of its rules asks for most,
# so any rule of your own goes beside the module's in the same way.

module "business_hours" {
  source = "../../terraform/containerapps"

  fleet               = "invoices"
  resource_group_name = var.resource_group_name
  location            = var.location
  worker_identity     = var.worker_identity
  scaler              = merge(var.scaler, { secret_name = "scaler-password" })
  target_wait_seconds = 180

  # The other rule keeps replicas that the jobs do not need.
  disabled_alerts = ["above_need"]

  action_group_ids = [] # name who is on call
}

resource "azurerm_container_app" "business_hours" {
  name                         = "invoices"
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
    min_replicas                = module.business_hours.scale.min_replicas
    max_replicas                = module.business_hours.scale.max_replicas
    polling_interval_in_seconds = module.business_hours.scale.polling_interval_in_seconds
    cooldown_period_in_seconds  = module.business_hours.scale.cooldown_period_in_seconds

    custom_scale_rule {
      name             = module.business_hours.scale_rule.name
      custom_rule_type = module.business_hours.scale_rule.custom_rule_type
      metadata         = module.business_hours.scale_rule.metadata

      authentication {
        secret_name       = module.business_hours.scale_rule.authentication[0].secret_name
        trigger_parameter = module.business_hours.scale_rule.authentication[0].trigger_parameter
      }
    }

    custom_scale_rule {
      name             = "business-hours"
      custom_rule_type = "cron"
      metadata = {
        timezone        = "Europe/Amsterdam"
        start           = "0 8 * * 1-5"
        end             = "0 18 * * 1-5"
        desiredReplicas = "5"
      }
    }

    container {
      name   = "worker"
      image  = var.image
      cpu    = 0.5
      memory = "1Gi"

      dynamic "env" {
        for_each = module.business_hours.environment
        content {
          name  = env.key
          value = env.value
        }
      }
    }
  }
}
