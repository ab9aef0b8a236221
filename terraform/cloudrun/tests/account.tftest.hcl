mock_provider "time" {}

mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email  = "mocked@shop-1234.iam.gserviceaccount.com"
      member = "serviceAccount:mocked@shop-1234.iam.gserviceaccount.com"
    }
  }
}

variables {
  fleet           = "orders-prod"
  project         = "shop-1234"
  region          = "us-central1"
  workload        = { name = "orders" }
  service_account = "orders@shop-1234.iam.gserviceaccount.com"
  policy          = "demand"

  notification_channels = []
}

run "prefix_and_labels" {
  variables {
    name_prefix     = "acme-"
    labels          = { team = "shop", "coût" = "" }
    dashboard       = true
    disabled_alerts = ["stalled", "above_need"]
    watcher         = { image = "watcher", source = "river", secret_id = "projects/shop-1234/secrets/store" }
  }
  assert {
    condition = alltrue([for name in [
      google_cloud_run_v2_service.crema[0].name, google_parameter_manager_parameter.crema[0].parameter_id, google_service_account.crema[0].account_id,
      google_cloud_run_v2_worker_pool.watcher[0].name, google_service_account.watcher[0].account_id,
      replace(google_project_iam_custom_role.crema_operations[0].role_id, "_", "-"),
      google_monitoring_alert_policy.this["no_signal"].display_name, jsondecode(google_monitoring_dashboard.this[0].dashboard_json).displayName,
    ] : startswith(name, "acme-")])
    error_message = "Every name must have the prefix."
  }
  assert {
    condition     = !strcontains(jsonencode([output.environment, output.watcher_environment, output.demand_query]), "acme")
    error_message = "The prefix must stay out of the metrics."
  }
  assert {
    condition = alltrue([for labels in [
      google_cloud_run_v2_service.crema[0].labels, google_cloud_run_v2_service.crema[0].template[0].labels, google_parameter_manager_parameter.crema[0].labels,
      google_cloud_run_v2_worker_pool.watcher[0].labels, google_cloud_run_v2_worker_pool.watcher[0].template[0].labels,
      google_monitoring_alert_policy.this["no_signal"].user_labels, jsondecode(google_monitoring_dashboard.this[0].dashboard_json).labels,
    ] : tomap(labels) == tomap(var.labels)])
    error_message = "Everything that takes labels must have them."
  }
  assert {
    condition     = keys(output.alerts) == ["below_need", "no_signal", "store_unreadable"] && output.dashboard == google_monitoring_dashboard.this[0].id
    error_message = "The outputs must name what is made, and no disabled alert."
  }
}

run "longest_prefix_and_own_role" {
  command = plan
  variables {
    queues      = ["mail"]
    name_prefix = "production-"
    watcher     = { image = "watcher", source = "sqs" }
    crema       = { operations_role = { name = "roles/run.viewer" } }
  }
  assert {
    condition     = google_service_account.watcher[0].account_id == "production-ss-${substr(sha256("orders-prod"), 0, 8)}-watcher"
    error_message = "The fleet's name must make room for the prefix, and keep its hash."
  }
  assert {
    condition     = output.crema_operations_role == "roles/run.viewer" && length(google_project_iam_custom_role.crema_operations) == 0
    error_message = "A role that is given must take the custom role's place."
  }
}

run "watcher_with_its_own_account_and_no_secret" {
  variables {
    watcher = { image = "watcher", source = "a-later-source", service_account = { email = "own@shop-1234.iam.gserviceaccount.com" } }
  }
  assert {
    condition     = length(google_service_account.watcher) == 0 && output.watcher_identity == "own@shop-1234.iam.gserviceaccount.com" && google_cloud_run_v2_worker_pool.watcher[0].template[0].service_account == output.watcher_identity
    error_message = "The watcher must run as the account that is given."
  }
  assert {
    condition     = google_project_iam_member.watcher[0].member == "serviceAccount:own@shop-1234.iam.gserviceaccount.com"
    error_message = "That account must be able to publish."
  }
  assert {
    condition     = length(google_secret_manager_secret_iam_member.watcher) == 0 && !contains(google_cloud_run_v2_worker_pool.watcher[0].template[0].containers[0].env[*].name, "SCALESIGNAL_STORE_URL")
    error_message = "Without a secret there is nothing to grant or to pass."
  }
}

run "own_watcher_and_own_crema" {
  variables {
    target_wait_seconds = 140
    policy              = null
    min_instances       = 0
    external_watcher    = true
    create_crema        = false
    image_repository    = { project = "images-1234", location = "us", name = "workers" }
  }
  assert {
    condition     = output.watcher_environment == tomap(merge(output.environment, { SCALESIGNAL_SINK = "gcm" }))
    error_message = "A watcher must size as the workers do, and push to the same place."
  }
  assert {
    condition     = length(google_cloud_run_v2_worker_pool.watcher) + length(google_cloud_run_v2_service.crema) + length(google_project_iam_member.crema) == 0 && output.crema_identity == null
    error_message = "The module must run neither."
  }
  assert {
    condition     = output.crema_spec.scaledObjects[0].spec.minReplicaCount == 0 && length(output.alerts) == 6
    error_message = "The fleet may go to zero, and keeps its alerts."
  }
}
