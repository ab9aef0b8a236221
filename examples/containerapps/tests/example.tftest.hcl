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
  mock_resource "azurerm_container_app" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/containerApps/made" }
  }
  mock_resource "azurerm_container_app_environment" {
    defaults = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.App/managedEnvironments/made" }
  }
}

mock_provider "time" {}

variables {
  image           = "images.invalid/worker"
  scaler          = { principal_id = "55555555-5555-5555-5555-555555555555", tenant_id = "tenant", client_id = "scaler-client" }
  scaler_password = "made-up"
  database_url_secret = {
    versionless_id          = "https://vault.invalid/secrets/database"
    resource_versionless_id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.KeyVault/vaults/main/secrets/database"
  }
}

# The app has no id yet, and the module must still know to count its replicas.
run "first_plan" {
  command = plan
  assert {
    condition     = contains(keys(module.scaling.alerts), "below_need")
    error_message = "The first plan must have the alerts that need app_id."
  }
}

# Terraform cannot override a module that has been applied, so this comes first.
run "with_a_rule_that_asks_the_watcher" {
  command = plan
  override_module {
    target = module.scaling
    outputs = {
      environment = {}
      scale       = { min_replicas = 0, max_replicas = 9, polling_interval_in_seconds = 15, cooldown_period_in_seconds = 300 }
      scale_rule  = { name = "size", custom_rule_type = "metrics-api", metadata = { url = "https://watcher.invalid/size" }, identity_id = null, authentication = [] }
    }
  }
  assert {
    condition     = output.demand_query == null
    error_message = "Such a rule has no query."
  }
}

run "worker" {
  assert {
    condition     = strcontains(azurerm_container_app.worker.template[0].custom_scale_rule[0].metadata.query, "cluster.instances.desired") && module.scaling.environment.SCALESIGNAL_TARGET_WAIT == "180s"
    error_message = "The workers must publish a size, and the rule must follow it."
  }
  assert {
    condition     = toset(azurerm_container_app.worker.template[0].container[0].env[*].name) == setunion(keys(module.scaling.environment), ["DATABASE_URL"])
    error_message = "The worker needs the module's environment and the database."
  }
  assert {
    condition     = contains([for secret in azurerm_container_app.worker.secret : secret.name], azurerm_container_app.worker.template[0].custom_scale_rule[0].authentication[0].secret_name)
    error_message = "The rule must name a secret that the app has."
  }
  assert {
    condition     = azurerm_container_app.worker.template[0].min_replicas == 1
    error_message = "Without a watcher, one replica must stay."
  }
}

run "to_zero" {
  variables {
    watcher_image = "images.invalid/scalesignal"
    registry      = { id = "/subscriptions/00000000-0000-0000-0000-000000000000/resourceGroups/shop/providers/Microsoft.ContainerRegistry/registries/images", login_server = "images.invalid" }
  }
  assert {
    condition     = azurerm_container_app.worker.template[0].min_replicas == 0
    error_message = "With a watcher, the fleet may go to zero."
  }
  assert {
    condition     = keys(time_sleep.worker_roles.triggers) == tolist(["AcrPull", "Container Registry Repository Reader", "Key Vault Secrets User"])
    error_message = "The worker must wait for its roles, which cover a registry in either mode."
  }
  assert {
    condition     = azurerm_container_app.worker.workload_profile_name == one(azurerm_container_app_environment.this.workload_profile).name && azurerm_container_app_environment.this.logs_destination == "log-analytics"
    error_message = "The environment must declare the app's profile, and keep its logs."
  }
}
