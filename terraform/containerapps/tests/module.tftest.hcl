# The provider checks the form of the ids that one resource passes to another.
mock_provider "azurerm" {
  mock_resource "azurerm_log_analytics_workspace" {
    defaults = {
      id           = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.OperationalInsights/workspaces/made"
      workspace_id = "11111111-1111-1111-1111-111111111111"
    }
  }
  mock_resource "azurerm_monitor_data_collection_endpoint" {
    defaults = {
      id                      = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Insights/dataCollectionEndpoints/made"
      logs_ingestion_endpoint = "https://ingest.invalid"
    }
  }
  mock_resource "azurerm_monitor_data_collection_rule" {
    defaults = {
      id           = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Insights/dataCollectionRules/made"
      immutable_id = "dcr-00000000000000000000000000000000"
    }
  }
  mock_resource "azurerm_user_assigned_identity" {
    defaults = {
      id           = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/made"
      client_id    = "22222222-2222-2222-2222-222222222222"
      principal_id = "33333333-3333-3333-3333-333333333333"
    }
  }
}

mock_provider "time" {}

variables {
  fleet               = "orders-prod"
  resource_group_name = "shop"
  location            = "westeurope"
  worker_identity     = { client_id = "worker-client", principal_id = "44444444-4444-4444-4444-444444444444" }
  scaler              = { principal_id = "55555555-5555-5555-5555-555555555555", tenant_id = "tenant", client_id = "scaler-client", secret_name = "scaler-password" }
  policy              = "demand"

  action_group_ids = []
}

run "service_principal" {
  assert {
    condition = output.environment == tomap({
      SCALESIGNAL_FLEET          = "orders-prod"
      SCALESIGNAL_SLOTS          = "8"
      SCALESIGNAL_INTERVAL       = "10s"
      SCALESIGNAL_DETAIL         = "false"
      SCALESIGNAL_AZURE_ENDPOINT = "https://ingest.invalid"
      SCALESIGNAL_AZURE_RULE_ID  = "dcr-00000000000000000000000000000000"
      SCALESIGNAL_AZURE_STREAM   = "Custom-ScaleSignal"
      AZURE_CLIENT_ID            = "worker-client"
    })
    error_message = "The environment is wrong."
  }
  assert {
    condition = { for key, value in output.scale_rule.metadata : key => value if key != "query" } == {
      workspaceId         = "11111111-1111-1111-1111-111111111111"
      tenantId            = "tenant"
      clientId            = "scaler-client"
      threshold           = "5.6"
      activationThreshold = "0"
    }
    error_message = "The rule's metadata is wrong."
  }
  assert {
    condition     = one(output.scale_rule.authentication) == { secret_name = "scaler-password", trigger_parameter = "clientSecret" } && output.scale_rule.identity_id == null
    error_message = "The password must come from the app's secret."
  }
  assert {
    condition     = azurerm_role_assignment.workers.scope == azurerm_monitor_data_collection_rule.this.id && azurerm_role_assignment.workers.role_definition_name == "Monitoring Metrics Publisher"
    error_message = "Workers may only publish, to this rule."
  }
  assert {
    condition     = azurerm_role_assignment.scaler[0].scope == azurerm_log_analytics_workspace.this.id && azurerm_role_assignment.scaler[0].role_definition_name == "Log Analytics Reader"
    error_message = "The scaler may only read, from this workspace."
  }
  assert {
    condition     = length(azurerm_container_app.watcher) + length(azurerm_application_insights_workbook.this) == 0
    error_message = "The watcher and the dashboard are opt-in."
  }
  assert {
    condition     = output.watcher_identity == null && output.dashboard == null && length(time_sleep.watcher_roles) == 0
    error_message = "What is not made has no output, and no wait."
  }
  assert {
    condition = { for key, alert in azurerm_monitor_scheduled_query_rules_alert_v2.this : key => trimprefix(alert.name, "ss-orders-prod-${substr(sha256("orders-prod"), 0, 8)}-") } == {
      no_signal = "silent", store_unreadable = "store-unreadable", stalled = "stalled", below_need = "below-demand", above_need = "above-need"
    }
    error_message = "An alert must keep its name, or an upgrade replaces it."
  }
}

run "action_groups" {
  variables {
    action_group_ids = ["/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.Insights/actionGroups/on-call"]
  }
  assert {
    condition     = alltrue([for alert in azurerm_monitor_scheduled_query_rules_alert_v2.this : length(alert.action[0].action_groups) == 1])
    error_message = "Every alert must notify."
  }
}

run "watcher" {
  variables {
    fleet         = "Orders in Production (EU) #1"
    min_instances = 0
    queues        = ["mail", "video"]
    watcher = {
      image          = "images.invalid/watcher"
      source         = "river"
      settings       = { SCALESIGNAL_RIVER_SCHEMA = "jobs" }
      environment_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main"
      registry       = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.ContainerRegistry/registries/images", login_server = "images.invalid" }
      secret = {
        versionless_id          = "https://vault.invalid/secrets/store"
        resource_versionless_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.KeyVault/vaults/main/secrets/store"
      }
    }
  }
  assert {
    condition = { for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.name => coalesce(env.secret_name, env.value) } == {
      SCALESIGNAL_FLEET          = "Orders in Production (EU) #1"
      SCALESIGNAL_QUEUES         = "mail,video"
      SCALESIGNAL_INTERVAL       = "10s"
      SCALESIGNAL_DETAIL         = "false"
      SCALESIGNAL_AZURE_ENDPOINT = "https://ingest.invalid"
      SCALESIGNAL_AZURE_RULE_ID  = "dcr-00000000000000000000000000000000"
      SCALESIGNAL_AZURE_STREAM   = "Custom-ScaleSignal"
      SCALESIGNAL_SINK           = "azure"
      SCALESIGNAL_SOURCE         = "river"
      SCALESIGNAL_RIVER_SCHEMA   = "jobs"
      SCALESIGNAL_STORE_URL      = "store-url"
      SECRETS_DIGEST             = local.secrets_digest
      AZURE_CLIENT_ID            = "22222222-2222-2222-2222-222222222222"
    }
    error_message = "The watcher's environment is wrong."
  }
  assert {
    condition     = { for role, grant in azurerm_role_assignment.watcher : role => basename(grant.scope) } == { "AcrPull" = "images", "Container Registry Repository Reader" = "images", "Key Vault Secrets User" = "store", "Monitoring Metrics Publisher" = "made" }
    error_message = "The watcher may pull its image, read one secret and publish."
  }
  assert {
    condition     = azurerm_container_app.watcher[0].name == "ss-orders-in-pr-${substr(sha256("Orders in Production (EU) #1"), 0, 8)}-watcher"
    error_message = "A name must be cut short, and keep a hash of the whole."
  }
  assert {
    condition     = azurerm_container_app.watcher[0].template[0].min_replicas == 1 && output.scale.min_replicas == 0
    error_message = "The watcher stays when the fleet goes."
  }
  assert {
    condition     = time_sleep.watcher_roles[0].triggers == tomap(output.role_assignments.watcher) && output.watcher_identity.principal_id == "33333333-3333-3333-3333-333333333333"
    error_message = "Every new role of the watcher's identity must be waited for."
  }
}

run "any_source_as_an_identity_of_their_own" {
  variables {
    watcher = {
      image          = "images.invalid/watcher"
      source         = "next-years-queue"
      environment_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main"
      registry       = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.ContainerRegistry/registries/images", login_server = "images.invalid" }
      identity       = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.ManagedIdentity/userAssignedIdentities/own", client_id = "own-client", principal_id = "66666666-6666-6666-6666-666666666666" }
    }
  }
  assert {
    condition     = length(azurerm_user_assigned_identity.watcher) == 0 && output.watcher_identity == var.watcher.identity
    error_message = "The module must make no identity."
  }
  assert {
    condition     = one(azurerm_container_app.watcher[0].identity[0].identity_ids) == var.watcher.identity.id && azurerm_container_app.watcher[0].registry[0].identity == var.watcher.identity.id
    error_message = "The watcher must run and pull as their identity."
  }
  assert {
    condition     = { for role, grant in azurerm_role_assignment.watcher : role => grant.principal_id } == { "Monitoring Metrics Publisher" = var.watcher.identity.principal_id }
    error_message = "Their identity gets a role only on what the module makes."
  }
  assert {
    condition = length(azurerm_container_app.watcher[0].secret) == 0 && { for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.name => env.value } == merge(
      output.watcher_environment, { SCALESIGNAL_SOURCE = "next-years-queue", AZURE_CLIENT_ID = "own-client" }
    )
    error_message = "Without a secret, the watcher has no store URL."
  }
}

run "external_watcher" {
  variables {
    external_watcher    = true
    min_instances       = 0
    target_wait_seconds = 180
    policy              = null
  }
  assert {
    condition     = output.scale.min_replicas == 0 && length(azurerm_container_app.watcher) == 0 && output.collection_rule_id == azurerm_role_assignment.workers.scope
    error_message = "The fleet may go to zero with no watcher of the module's."
  }
  assert {
    condition     = output.watcher_environment == tomap(merge({ for name, value in output.environment : name => value if name != "AZURE_CLIENT_ID" }, { SCALESIGNAL_SINK = "azure" }))
    error_message = "Their watcher must size and push as the workers do, but not as their identity."
  }
}

run "the_rules_of_an_organisation" {
  variables {
    name_prefix        = "thirteen-char"
    log_retention_days = 90
    disabled_alerts    = ["no_signal", "above_need"]
    dashboard          = true
    watcher            = { image = "watcher", source = "river", environment_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main" }
  }
  assert {
    condition     = azurerm_container_app.watcher[0].name == "thirteen-charss-${substr(sha256("orders-prod"), 0, 8)}-watcher" && output.environment.SCALESIGNAL_FLEET == "orders-prod"
    error_message = "The longest prefix must fit in the watcher's name, and stay out of the fleet's."
  }
  assert {
    condition     = azurerm_log_analytics_workspace.this.retention_in_days == 90
    error_message = "The workspace must keep its rows as long as asked."
  }
  assert {
    condition     = keys(output.alerts) == ["below_need", "stalled", "store_unreadable"] && output.dashboard == azurerm_application_insights_workbook.this[0].id
    error_message = "The outputs must name the dashboard, and the alerts that are not disabled."
  }
}

run "name_without_letters" {
  command = plan
  variables {
    fleet = "***"
  }
  assert {
    condition     = can(regex("^ss-[0-9a-f]{8}$", azurerm_log_analytics_workspace.this.name))
    error_message = "Any fleet must give a valid name."
  }
}
