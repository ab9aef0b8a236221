# The mocks name this provider.
terraform {
  required_providers {
    time = { source = "hashicorp/time" }
  }
}

locals {
  guid      = "00000000-0000-0000-0000-000000000000"
  providers = "/subscriptions/${local.guid}/resourceGroups/shop/providers"
}

module "full" {
  source = "../terraform/containerapps"
  #+ policy = "demand"

  fleet               = "Orders in Production (EU) #1"
  queues              = ["mail", "video"]
  resource_group_name = "shop"
  location            = "westeurope"
  worker_identity     = { client_id = "worker", principal_id = local.guid }
  scaler              = { principal_id = local.guid, tenant_id = "tenant", client_id = "scaler", secret_name = "password" }
  min_instances       = 0
  dashboard           = true

  watcher = {
    image          = "images.invalid/watcher"
    source         = "river"
    settings       = { SCALESIGNAL_RIVER_SCHEMA = "jobs" }
    environment_id = "${local.providers}/Microsoft.App/managedEnvironments/main"
    registry       = { id = "${local.providers}/Microsoft.ContainerRegistry/registries/images", login_server = "images.invalid" }
    secret = {
      versionless_id          = "https://vault.invalid/secrets/store"
      resource_versionless_id = "${local.providers}/Microsoft.KeyVault/vaults/main/secrets/store"
    }
  }

  action_group_ids = [] # a plan only warns without it, but that fails a mocked run
}

module "plain" {
  source = "../terraform/containerapps"
  #+ policy = "demand"

  fleet               = "reports"
  resource_group_name = "shop"
  location            = "westeurope"
  worker_identity     = { client_id = "worker", principal_id = local.guid }
  scaler              = { principal_id = local.guid, tenant_id = "tenant", client_id = "scaler", secret_name = "password" }

  action_group_ids = [] # a plan only warns without it, but that fails a mocked run
}

module "wait" {
  source = "../terraform/containerapps"

  fleet               = "mail"
  target_wait_seconds = 140
  resource_group_name = "shop"
  location            = "westeurope"
  worker_identity     = { client_id = "worker", principal_id = "11111111-0000-0000-0000-000000000000" }
  app_id              = "${local.providers}/Microsoft.App/containerApps/mail"
  size_token          = "0123456789abcdef0123456789abcdef"
  watcher             = { image = "images.invalid/watcher", source = "river", environment_id = "${local.providers}/Microsoft.App/managedEnvironments/main" }

  action_group_ids = [] # a plan only warns without it, but that fails a mocked run
}

output "wait" {
  value = module.wait
}

output "full" {
  value = module.full
}

output "plain" {
  value = module.plain
}
