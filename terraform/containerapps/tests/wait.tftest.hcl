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
  mock_resource "azurerm_container_app" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/containerApps/made" }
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
  watcher = {
    image          = "watcher"
    source         = "river"
    environment_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main"
    secret = {
      versionless_id          = "https://vault.invalid/secrets/store"
      resource_versionless_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.KeyVault/vaults/main/secrets/store"
    }
  }
  policy = "demand"

  action_group_ids = []
}

run "ask_the_watcher" {
  variables {
    target_wait_seconds = 140
    policy              = null
    scaler              = null
    size_token          = "made-up"
    min_instances       = 0
    hold_seconds        = 900
    location            = "usgovvirginia" # where no other rule works
  }
  assert {
    condition = output.scale_rule.custom_rule_type == "metrics-api" && output.scale_rule.metadata == tomap({
      url                   = "https://${azurerm_container_app.watcher[0].ingress[0].fqdn}/size"
      format                = "json"
      valueLocation         = "instances"
      targetValue           = "1"
      activationTargetValue = "0"
      authMode              = "bearer"
    })
    error_message = "The rule must ask the watcher."
  }
  assert {
    condition     = one(output.scale_rule.authentication) == { secret_name = "scalesignal-size-token", trigger_parameter = "token" } && output.scale_rule.identity_id == null
    error_message = "The token must come from the app's secret."
  }
  assert {
    condition     = !azurerm_container_app.watcher[0].ingress[0].external_enabled && tostring(azurerm_container_app.watcher[0].ingress[0].target_port) == { for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.name => env }.PORT.value
    error_message = "The watcher must listen where its ingress leads, inside the environment alone."
  }
  assert {
    condition     = { for secret in azurerm_container_app.watcher[0].secret : secret.name => secret.value }[{ for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.name => env }.SCALESIGNAL_SIZE_TOKEN.secret_name] == "made-up"
    error_message = "The watcher must get the token as a secret."
  }
  assert {
    condition     = output.environment.SCALESIGNAL_STARTUP == "60s" && output.environment.SCALESIGNAL_HOLD == "900s" && output.environment.SCALESIGNAL_PLATFORM_HOLD == "300s"
    error_message = "The settings must allow for the platform's hold, and for no cache."
  }
  assert {
    condition     = length(azurerm_role_assignment.scaler) + length(azurerm_monitor_diagnostic_setting.replicas) == 0 && keys(azurerm_monitor_scheduled_query_rules_alert_v2.this) == ["above_need", "no_signal", "stalled", "store_unreadable", "target_missed"]
    error_message = "There is no scaler, and no app to count."
  }
}

run "query_the_size" {
  variables {
    target_wait_seconds = 300
    policy              = null
    app_id              = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/containerApps/orders"
    job_seconds         = 0.25
    per_queue           = { mail = { slots = 4 } }
    dashboard           = true
  }
  assert {
    condition     = output.scale_rule.custom_rule_type == "azure-log-analytics" && output.scale_rule.metadata.threshold == "1" && length(azurerm_role_assignment.scaler) == 1
    error_message = "The rule must query Log Analytics as the scaler."
  }
  assert {
    condition     = output.environment.SCALESIGNAL_STARTUP == "${60 + local.query_delay_seconds}s" && local.query_delay_seconds > 0
    error_message = "The start-up must allow for the cache."
  }
  assert {
    condition     = alltrue([for name, value in output.environment : { for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.name => env }[name].value == value if name != "AZURE_CLIENT_ID"])
    error_message = "The watcher must have the workers' settings."
  }
  assert {
    condition     = length(azurerm_container_app.watcher[0].ingress) == 0 && length(azurerm_container_app.watcher[0].secret) == 1
    error_message = "Nobody asks the watcher."
  }
  assert {
    condition     = azurerm_monitor_diagnostic_setting.replicas[0].target_resource_id == var.app_id && alltrue([for key in ["above_need", "below_need"] : strcontains(local.alerts[key].query, "AzureMetrics")])
    error_message = "The app's replicas must be counted."
  }
  assert {
    condition     = !strcontains(jsonencode([local.alerts, local.charts]), "\"instance.")
    error_message = "Workers may embed nothing, so no alert or chart may read an instance gauge."
  }
}

run "back_to_demand" {
  variables {
    app_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/containerApps/orders"
  }
  assert {
    condition     = output.scale_rule.metadata.threshold == "5.6" && keys(azurerm_monitor_scheduled_query_rules_alert_v2.this) == ["above_need", "below_need", "no_signal", "stalled", "store_unreadable"] && length(azurerm_monitor_diagnostic_setting.replicas) == 0
    error_message = "One apply must bring the Demand policy back."
  }
  assert {
    condition     = length(setintersection(keys({ for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.name => env }), ["SCALESIGNAL_SLOTS", "SCALESIGNAL_TARGET_WAIT"])) == 0
    error_message = "The watcher must stop sizing."
  }
}

run "no_scaler_under_demand" {
  command = plan
  variables {
    scaler     = null
    size_token = "made-up"
  }
  expect_failures = [var.scaler]
}

run "no_scaler_and_no_watcher" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    scaler              = null
    watcher             = null
  }
  expect_failures = [var.scaler]
}

run "no_token" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    scaler              = null
  }
  expect_failures = [var.size_token]
}

run "token_with_a_newline" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    scaler              = null
    size_token          = "made-up\n"
  }
  expect_failures = [var.size_token]
}

run "app_name_for_its_id" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    app_id              = "orders"
  }
  expect_failures = [var.app_id]
}

run "times_that_are_too_short" {
  command = plan
  variables {
    target_wait_seconds = 0.5
    policy              = null
    startup_seconds     = 0
    job_seconds         = 0
    hold_seconds        = 0
  }
  expect_failures = [var.target_wait_seconds, var.startup_seconds, var.job_seconds, var.hold_seconds]
}

run "times_that_are_too_long" {
  command = plan
  variables {
    target_wait_seconds = 86401
    policy              = null
    startup_seconds     = 3601
    job_seconds         = 86401
    hold_seconds        = 86401
  }
  expect_failures = [var.target_wait_seconds, var.startup_seconds, var.job_seconds, var.hold_seconds]
}

run "per_queue_without_a_target" {
  command = plan
  variables {
    per_queue = { mail = { slots = 4 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_outside_queues" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    queues              = ["default"]
    per_queue           = { mail = { slots = 4 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_with_half_a_slot" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    per_queue           = { mail = { slots = 1.5 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_with_no_wait" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    per_queue           = { mail = { target_wait_seconds = 0 } }
  }
  expect_failures = [var.per_queue]
}

run "too_many_per_queue" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    per_queue           = { for i in range(51) : "q${i}" => { slots = 1 } }
  }
  expect_failures = [var.per_queue]
}

run "list_without_running_jobs" {
  command = plan
  variables {
    queues              = ["mail"]
    target_wait_seconds = 140
    policy              = null
    watcher             = { image = "watcher", source = "redis-list", environment_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main" }
  }
  expect_failures = [check.watcher_counts_running_jobs]
}

run "target_within_the_startup" {
  command = plan
  variables {
    target_wait_seconds = 79
    policy              = null
  }
  expect_failures = [check.target_allows_for_startup]
}

run "queue_target_within_the_startup" {
  command = plan
  variables {
    target_wait_seconds = 140
    policy              = null
    per_queue           = { mail = { target_wait_seconds = 30 } }
  }
  expect_failures = [check.target_allows_for_startup]
}

run "workers_size_by_the_target_alone" {
  variables {
    target_wait_seconds = 180
    policy              = null
    watcher             = null
    max_instances       = 2
  }
  assert {
    condition     = length(setintersection(keys(output.environment), ["SCALESIGNAL_SLOTS", "SCALESIGNAL_HOLD", "SCALESIGNAL_TARGET_UTILIZATION", "SCALESIGNAL_WATCHER_SIZES"])) == 0
    error_message = "The module must assume nothing, and without a watcher the workers size."
  }
}

run "a_watcher_of_their_own_sizes_alone" {
  variables {
    target_wait_seconds = 180
    policy              = null
    watcher             = null
    max_instances       = 2
    external_watcher    = true
    slots_per_instance  = 5
  }
  assert {
    condition     = output.environment.SCALESIGNAL_WATCHER_SIZES == "true" && output.watcher_environment.SCALESIGNAL_SLOTS == "5"
    error_message = "The workers must leave the size to the watcher, which needs their slots."
  }
}

run "serve_with_a_token" {
  variables {
    target_wait_seconds = 140
    policy              = null
    scaler              = null
    size_token          = "first"
  }
  assert {
    condition     = endswith(azurerm_container_app.watcher[0].name, "-sizer")
    error_message = "A watcher that serves must be another app than one that does not."
  }
  assert {
    condition     = one([for env in azurerm_container_app.watcher[0].template[0].container[0].env : env.value if env.name == "SECRETS_DIGEST"]) == substr(sha256(jsonencode([local.name, "first", "https://vault.invalid/secrets/store"])), 0, 6)
    error_message = "A change of either secret must change the template, and so restart the watcher."
  }
}

run "token_with_a_dollar_sign" {
  command = plan
  variables {
    size_token = "a$$b"
  }
  expect_failures = [var.size_token]
}

run "misspelt_key_in_per_queue" {
  command = plan
  variables {
    policy              = null
    target_wait_seconds = 140
    per_queue           = { mail = { slots = 4, target_wait = 300 } }
  }
  expect_failures = [var.per_queue]
}

run "source_that_needs_queues" {
  command = plan
  variables {
    watcher = { image = "w", source = "bullmq", environment_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/main" }
  }
  expect_failures = [var.queues]
}

run "alerts_that_go_to_nobody" {
  command = plan
  variables {
    action_group_ids = null
  }
  expect_failures = [check.alerts_reach_someone]
}
