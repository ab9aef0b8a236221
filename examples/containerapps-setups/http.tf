# A worker that also serves HTTP, under either policy. With the module's rule alone, requests would add no replica.

module "http" {
  source = "../../terraform/containerapps"

  fleet               = "shop"
  resource_group_name = var.resource_group_name
  location            = var.location
  worker_identity     = var.worker_identity
  scaler              = merge(var.scaler, { secret_name = "scaler-password" })
  target_wait_seconds = 180

  # The other rule keeps replicas that the jobs do not need.
  disabled_alerts = ["above_need"]

  action_group_ids = [] # name who is on call
}

resource "azurerm_container_app" "http" {
  name                         = "shop"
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

  ingress {
    target_port = 8080

    traffic_weight {
      latest_revision = true
      percentage      = 100
    }
  }

  template {
    min_replicas                = module.http.scale.min_replicas
    max_replicas                = module.http.scale.max_replicas
    polling_interval_in_seconds = module.http.scale.polling_interval_in_seconds
    cooldown_period_in_seconds  = module.http.scale.cooldown_period_in_seconds

    custom_scale_rule {
      name             = module.http.scale_rule.name
      custom_rule_type = module.http.scale_rule.custom_rule_type
      metadata         = module.http.scale_rule.metadata

      authentication {
        secret_name       = module.http.scale_rule.authentication[0].secret_name
        trigger_parameter = module.http.scale_rule.authentication[0].trigger_parameter
      }
    }

    http_scale_rule {
      name                = "requests"
      concurrent_requests = "50"
    }

    container {
      name   = "worker"
      image  = var.image
      cpu    = 0.5
      memory = "1Gi"

      dynamic "env" {
        for_each = module.http.environment
        content {
          name  = env.key
          value = env.value
        }
      }
    }
  }
}
