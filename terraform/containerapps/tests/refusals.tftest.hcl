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

run "fleet_with_a_space_at_its_end" {
  command = plan
  variables {
    fleet = "orders "
  }
  expect_failures = [var.fleet]
}

run "fleet_that_is_not_ascii" {
  command = plan
  variables {
    fleet = "bestellungen-ü"
  }
  expect_failures = [var.fleet]
}

run "queue_with_a_comma" {
  command = plan
  variables {
    queues = ["a,b"]
  }
  expect_failures = [var.queues]
}

run "repeated_queue" {
  command = plan
  variables {
    queues = ["a", "a"]
  }
  expect_failures = [var.queues]
}

run "fraction_of_a_slot" {
  command = plan
  variables {
    slots_per_instance = 1.5
  }
  expect_failures = [var.slots_per_instance]
}

run "interval_that_does_not_divide_a_minute" {
  command = plan
  variables {
    interval_seconds = 45
  }
  expect_failures = [var.interval_seconds]
}

run "zero_without_a_watcher" {
  command = plan
  variables {
    min_instances = 0
  }
  expect_failures = [var.min_instances]
}

run "maximum_below_the_minimum" {
  command = plan
  variables {
    min_instances = 3
    max_instances = 2
  }
  expect_failures = [var.max_instances]
}

run "target_as_a_percentage" {
  command = plan
  variables {
    target_utilization = 70
  }
  expect_failures = [var.target_utilization]
}

run "scaler_with_no_way_to_sign_in" {
  command = plan
  variables {
    scaler = { principal_id = "p" }
  }
  expect_failures = [var.scaler]
}

run "scaler_with_a_managed_identity" {
  command = plan
  variables {
    scaler = { principal_id = "p", identity_id = "i" }
  }
  expect_failures = [var.scaler]
}

run "password_for_its_name" {
  command = plan
  variables {
    scaler = { principal_id = "p", tenant_id = "t", client_id = "c", secret_name = "Q~8xYz" }
  }
  expect_failures = [var.scaler]
}

run "client_id_for_an_object_id" {
  command = plan
  variables {
    scaler = { principal_id = "c", tenant_id = "t", client_id = "c", secret_name = "s" }
  }
  expect_failures = [var.scaler]
}

run "more_replicas_than_an_app_takes" {
  command = plan
  variables {
    max_instances = 301
  }
  expect_failures = [var.max_instances]
}

run "malformed_source" {
  command = plan
  variables {
    watcher = { image = "watcher", source = "River ", environment_id = "unused" }
  }
  expect_failures = [var.watcher]
}

run "watcher_as_the_workers" {
  command = plan
  variables {
    watcher = {
      image          = "watcher"
      source         = "river"
      environment_id = "unused"
      identity       = { id = "unused", client_id = "worker-client", principal_id = "44444444-4444-4444-4444-444444444444" }
    }
  }
  expect_failures = [var.watcher]
}

run "two_watchers" {
  command = plan
  variables {
    watcher          = { image = "watcher", source = "river", environment_id = "unused" }
    external_watcher = true
  }
  expect_failures = [var.external_watcher]
}

run "what_azure_does_not_take" {
  command = plan
  variables {
    name_prefix        = "fourteen-chars"
    log_retention_days = 7
    disabled_alerts    = ["silent"]
  }
  expect_failures = [var.name_prefix, var.log_retention_days, var.disabled_alerts]
}

run "prefix_with_two_hyphens" {
  command = plan
  variables {
    name_prefix = "a--"
  }
  expect_failures = [var.name_prefix]
}

run "query_in_china" {
  command = plan
  variables {
    location = "chinanorth3"
  }
  expect_failures = [var.scaler]
}

run "query_in_government" {
  command = plan
  variables {
    location = "US Gov Virginia"
  }
  expect_failures = [var.scaler]
}

run "air_gapped_cloud" {
  command = plan
  variables {
    location = "usseceast"
  }
  expect_failures = [var.location]
}

run "store_url_in_the_settings" {
  command = plan
  variables {
    watcher = {
      image          = "watcher"
      source         = "river"
      environment_id = "unused"
      secret         = { versionless_id = "unused", resource_versionless_id = "unused" }
      settings       = { SCALESIGNAL_STORE_URL = "postgres://db/jobs" }
    }
  }
  expect_failures = [var.watcher]
}

run "neither_policy" {
  command = plan
  variables {
    policy = null
  }
  expect_failures = [var.policy]
}

run "both_policies" {
  command = plan
  variables {
    target_wait_seconds = 140
  }
  expect_failures = [var.policy]
}

run "a_policy_of_another_name" {
  command = plan
  variables {
    policy = "wait"
  }
  expect_failures = [var.policy]
}
