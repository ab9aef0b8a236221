module "scaling" {
  source = "../../terraform/containerapps"

  fleet               = var.name
  resource_group_name = azurerm_resource_group.this.name
  location            = var.location
  worker_identity     = azurerm_user_assigned_identity.worker
  scaler              = merge(var.scaler, { secret_name = "scaler-password" })
  # coalesce tells the first plan that the id will not be null.
  app_id = coalesce(azurerm_container_app.worker.id)

  target_wait_seconds = 180
  slots_per_instance  = 8 # the worker takes its concurrency from this

  min_instances = var.watcher_image == null ? 1 : 0
  max_instances = 20
  dashboard     = true

  watcher = var.watcher_image == null ? null : {
    image                 = var.watcher_image
    source                = "sql"
    secret                = var.database_url_secret
    settings              = { SCALESIGNAL_SQL_QUERY = file("${path.module}/../internal/jobs/depth.sql") }
    environment_id        = azurerm_container_app_environment.this.id
    registry              = var.registry
    workload_profile_name = "Consumption"
  }

  action_group_ids = [] # name who is on call
}

resource "azurerm_resource_group" "this" {
  name     = var.name
  location = var.location
}

# The apps' logs, which the alerts send you to. They stay out of the module's workspace, where the scaler could read them.
resource "azurerm_log_analytics_workspace" "logs" {
  name                = "${var.name}-logs"
  resource_group_name = azurerm_resource_group.this.name
  location            = var.location
}

resource "azurerm_container_app_environment" "this" {
  name                       = var.name
  resource_group_name        = azurerm_resource_group.this.name
  location                   = var.location
  logs_destination           = "log-analytics"
  log_analytics_workspace_id = azurerm_log_analytics_workspace.logs.id

  # Azure adds this profile, and puts the apps on it. Unless both are declared, every plan shows a change.
  workload_profile {
    name                  = "Consumption"
    workload_profile_type = "Consumption"
  }
}

resource "azurerm_user_assigned_identity" "worker" {
  name                = var.name
  resource_group_name = azurerm_resource_group.this.name
  location            = var.location
}

resource "azurerm_role_assignment" "worker" {
  for_each = merge(
    { "Key Vault Secrets User" = var.database_url_secret.resource_versionless_id },
    # A registry honours one or the other, by its permissions mode.
    { for registry in var.registry[*] : "AcrPull" => registry.id },
    { for registry in var.registry[*] : "Container Registry Repository Reader" => registry.id },
  )

  scope                = each.value
  role_definition_name = each.key
  principal_id         = azurerm_user_assigned_identity.worker.principal_id
  principal_type       = "ServicePrincipal"
}

# Azure reads the secret and pulls the image while it creates the app, so the roles must have applied.
resource "time_sleep" "worker_roles" {
  create_duration = "2m"
  triggers        = { for role, grant in azurerm_role_assignment.worker : role => grant.id }
}

resource "azurerm_container_app" "worker" {
  name                         = var.name
  resource_group_name          = azurerm_resource_group.this.name
  container_app_environment_id = azurerm_container_app_environment.this.id
  workload_profile_name        = "Consumption"
  revision_mode                = "Single"

  identity {
    type         = "UserAssigned"
    identity_ids = [azurerm_user_assigned_identity.worker.id]
  }

  secret {
    name                = "database-url"
    key_vault_secret_id = var.database_url_secret.versionless_id
    identity            = azurerm_user_assigned_identity.worker.id
  }

  secret {
    name  = "scaler-password"
    value = var.scaler_password
  }

  dynamic "registry" {
    for_each = var.registry[*]
    content {
      server   = registry.value.login_server
      identity = azurerm_user_assigned_identity.worker.id
    }
  }

  template {
    min_replicas                     = module.scaling.scale.min_replicas
    max_replicas                     = module.scaling.scale.max_replicas
    polling_interval_in_seconds      = module.scaling.scale.polling_interval_in_seconds
    cooldown_period_in_seconds       = module.scaling.scale.cooldown_period_in_seconds
    termination_grace_period_seconds = 600 # the most that the platform allows

    custom_scale_rule {
      name             = module.scaling.scale_rule.name
      custom_rule_type = module.scaling.scale_rule.custom_rule_type
      metadata         = module.scaling.scale_rule.metadata
      identity_id      = module.scaling.scale_rule.identity_id

      dynamic "authentication" {
        for_each = module.scaling.scale_rule.authentication
        content {
          secret_name       = authentication.value.secret_name
          trigger_parameter = authentication.value.trigger_parameter
        }
      }
    }

    container {
      name   = "worker"
      image  = var.image
      cpu    = 0.5
      memory = "1Gi"

      dynamic "env" {
        for_each = module.scaling.environment
        content {
          name  = env.key
          value = env.value
        }
      }

      env {
        name        = "DATABASE_URL"
        secret_name = "database-url"
      }
    }
  }

  depends_on = [time_sleep.worker_roles]
}
