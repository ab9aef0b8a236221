locals {
  # One sensitive attribute makes a comparison of its whole object sensitive, and for_each refuses that.
  has_watcher    = nonsensitive(var.watcher != null)
  has_secret     = local.has_watcher ? nonsensitive(var.watcher.secret != null) : false
  has_registry   = local.has_watcher ? nonsensitive(var.watcher.registry != null) : false
  makes_identity = local.has_watcher ? nonsensitive(var.watcher.identity == null) : false
  serves_size    = nonsensitive(local.asks_watcher)

  watcher_identity = local.makes_identity ? {
    id           = azurerm_user_assigned_identity.watcher[0].id
    client_id    = azurerm_user_assigned_identity.watcher[0].client_id
    principal_id = azurerm_user_assigned_identity.watcher[0].principal_id
  } : local.has_watcher ? var.watcher.identity : null

  # Scopes by role. Azure refuses a role that is granted twice, so the user's own identity gets none on the user's own resources.
  watcher_grants = merge(
    local.has_watcher ? { "Monitoring Metrics Publisher" = azurerm_monitor_data_collection_rule.this.id } : {},
    local.makes_identity && local.has_secret ? { "Key Vault Secrets User" = var.watcher.secret.resource_versionless_id } : {},
    # A registry honours one or the other, by its permissions mode.
    local.makes_identity && local.has_registry ? { for role in ["AcrPull", "Container Registry Repository Reader"] : role => var.watcher.registry.id } : {},
  )

  watcher_environment = merge(local.shared_environment, { SCALESIGNAL_SINK = "azure" })

  watcher_variables = local.has_watcher ? merge(
    var.watcher.settings,
    local.watcher_environment,
    { SCALESIGNAL_SOURCE = var.watcher.source, AZURE_CLIENT_ID = local.watcher_identity.client_id },
    local.serves_size ? { PORT = tostring(local.size_port) } : {},
    local.serves_size || local.has_secret ? { SECRETS_DIGEST = local.secrets_digest } : {},
  ) : {}

  # A changed secret makes no new revision, but a changed variable does. Six digits tell a change, and little of the token.
  secrets_digest = substr(sha256(jsonencode([
    local.name, local.serves_size ? var.size_token : null, local.has_secret ? var.watcher.secret.versionless_id : null,
  ])), 0, 6)

  size_port     = 8080
  size_secret   = "scalesignal-size-token"
  size_secrets  = local.serves_size ? [local.size_secret] : []
  store_secrets = local.has_secret ? ["store-url"] : []
}

resource "azurerm_user_assigned_identity" "watcher" {
  count = local.makes_identity ? 1 : 0

  name                = "${local.name}-watcher"
  resource_group_name = var.resource_group_name
  location            = var.location
  tags                = var.tags
}

resource "azurerm_role_assignment" "watcher" {
  for_each = nonsensitive(toset(keys(local.watcher_grants)))

  scope                = local.watcher_grants[each.key]
  role_definition_name = each.key
  principal_id         = local.watcher_identity.principal_id
  principal_type       = "ServicePrincipal"
}

# Azure reads the secret and pulls the image while it creates the app. If a role has not applied by then, the app
# stays behind in Azure but not in the state, and must be deleted before the next apply.
resource "time_sleep" "watcher_roles" {
  count = local.has_watcher ? 1 : 0

  create_duration = "2m"
  triggers        = { for role, grant in azurerm_role_assignment.watcher : role => grant.id }
}

resource "azurerm_container_app" "watcher" {
  count = local.has_watcher ? 1 : 0

  # The provider plans no address for an ingress that is added to an app, so one that serves is another app.
  name                         = "${local.name}-${local.serves_size ? "sizer" : "watcher"}"
  resource_group_name          = var.resource_group_name
  container_app_environment_id = var.watcher.environment_id
  workload_profile_name        = var.watcher.workload_profile_name
  revision_mode                = "Single"
  tags                         = var.tags

  identity {
    type         = "UserAssigned"
    identity_ids = [local.watcher_identity.id]
  }

  dynamic "secret" {
    for_each = local.store_secrets
    content {
      name                = secret.value
      key_vault_secret_id = var.watcher.secret.versionless_id
      identity            = local.watcher_identity.id
    }
  }

  dynamic "secret" {
    for_each = local.size_secrets
    content {
      name  = secret.value
      value = var.size_token
    }
  }

  dynamic "ingress" {
    for_each = local.serves_size ? [local.size_port] : []
    content {
      external_enabled = false
      target_port      = ingress.value

      traffic_weight {
        latest_revision = true
        percentage      = 100
      }
    }
  }

  dynamic "registry" {
    for_each = local.has_registry ? [var.watcher.registry] : []
    content {
      server   = registry.value.login_server
      identity = local.watcher_identity.id
    }
  }

  template {
    min_replicas = 1
    max_replicas = 1

    container {
      name   = "watcher"
      image  = var.watcher.image
      args   = ["run"]
      cpu    = 0.25
      memory = "0.5Gi"

      dynamic "env" {
        for_each = nonsensitive(keys(local.watcher_variables))
        content {
          name  = env.value
          value = local.watcher_variables[env.value]
        }
      }

      dynamic "env" {
        for_each = local.store_secrets
        content {
          name        = "SCALESIGNAL_STORE_URL"
          secret_name = env.value
        }
      }

      dynamic "env" {
        for_each = local.size_secrets
        content {
          name        = "SCALESIGNAL_SIZE_TOKEN"
          secret_name = env.value
        }
      }
    }
  }

  depends_on = [time_sleep.watcher_roles]
}

check "watcher_counts_running_jobs" {
  assert {
    condition = var.watcher == null || (var.min_instances > 0 && var.target_wait_seconds == null) ? true : !anytrue([
      var.watcher.source == "redis-list" && !contains(keys(var.watcher.settings), "SCALESIGNAL_LIST_PROCESSING_KEY"),
      var.watcher.source == "sql" && !strcontains(lower(lookup(var.watcher.settings, "SCALESIGNAL_SQL_QUERY", "")), "running"),
      var.watcher.source == "rabbitmq" && contains(["1", "t", "true"], lower(lookup(var.watcher.settings, "SCALESIGNAL_RABBITMQ_ACKS_EARLY", ""))),
    ])
    error_message = "The watcher cannot count running jobs. With a wait target there is then no size; without one, at a minimum of 0, busy workers that fail to report look idle and are stopped. Give a list SCALESIGNAL_LIST_PROCESSING_KEY or a query the column \"running\", or have RabbitMQ's workers acknowledge each job when it ends."
  }
}
