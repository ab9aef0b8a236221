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

run "worker_pool" {
  assert {
    condition = output.environment == tomap({
      SCALESIGNAL_FLEET        = "orders-prod"
      SCALESIGNAL_SLOTS        = "8"
      SCALESIGNAL_INTERVAL     = "10s"
      SCALESIGNAL_DETAIL       = "false"
      SCALESIGNAL_GCM_PROJECT  = "shop-1234"
      SCALESIGNAL_GCM_LOCATION = "us-central1"
    })
    error_message = "The environment is wrong."
  }
  assert {
    condition     = google_cloud_run_v2_worker_pool_iam_member.crema[0].name == "orders" && length(google_cloud_run_v2_service_iam_member.crema) == 0
    error_message = "CREMA may update this worker pool and nothing else."
  }
  assert {
    condition     = google_project_iam_member.workers.role == "roles/monitoring.metricWriter" && keys(google_project_iam_member.crema) == ["roles/monitoring.viewer", "roles/parametermanager.parameterViewer"]
    error_message = "Across the project, workers only publish and CREMA only reads."
  }
  assert {
    condition     = one(google_cloud_run_v2_service.crema[0].template[0].containers[0].env).value == google_parameter_manager_parameter_version.crema[0].id
    error_message = "CREMA must be told where its configuration is."
  }
  assert {
    condition     = !google_cloud_run_v2_service.crema[0].template[0].containers[0].resources[0].cpu_idle && google_cloud_run_v2_service.crema[0].scaling[0].manual_instance_count == 1
    error_message = "CREMA needs one instance with CPU between requests."
  }
  assert {
    condition     = endswith(google_cloud_run_v2_service.crema[0].template[0].containers[0].base_image_uri, "/java25")
    error_message = "CREMA does not start without its base image."
  }
  assert {
    condition     = length(google_cloud_run_v2_worker_pool.watcher) + length(google_monitoring_dashboard.this) == 0
    error_message = "The watcher and the dashboard are opt-in."
  }
  assert {
    condition     = output.watcher_identity == null && output.dashboard == null
    error_message = "What is not made must be null."
  }
  assert {
    condition     = google_project_iam_custom_role.crema_operations[0].permissions == toset(["run.operations.get"]) && google_project_iam_member.crema_operations[0].role == google_project_iam_custom_role.crema_operations[0].name
    error_message = "CREMA must be able to follow its resizes, and gain nothing else by it."
  }
  assert {
    condition     = endswith(google_project_iam_custom_role.crema_operations[0].role_id, google_service_account.crema[0].unique_id)
    error_message = "A fleet that is made again cannot have its deleted role's id."
  }
}

run "service" {
  variables {
    workload              = { type = "service", name = "orders" }
    image_repository      = { project = "images-1234", location = "us", name = "workers" }
    notification_channels = ["projects/shop-1234/notificationChannels/1"]
  }
  assert {
    condition     = yamldecode(google_parameter_manager_parameter_version.crema[0].parameter_data).spec.scaledObjects[0].spec.scaleTargetRef.name == "projects/shop-1234/locations/us-central1/services/orders"
    error_message = "CREMA must scale the service."
  }
  assert {
    condition     = google_cloud_run_v2_service_iam_member.crema[0].name == "orders" && length(google_cloud_run_v2_worker_pool_iam_member.crema) == 0
    error_message = "CREMA may update this service and nothing else."
  }
  assert {
    condition     = google_artifact_registry_repository_iam_member.crema[0].project == "images-1234"
    error_message = "The repository may be in another project."
  }
  assert {
    condition     = alltrue([for alert in google_monitoring_alert_policy.this : length(alert.notification_channels) == 1])
    error_message = "Every alert must notify."
  }
}

run "watcher" {
  variables {
    min_instances = 0
    queues        = ["mail", "video"]
    watcher = {
      image     = "watcher"
      source    = "river"
      secret_id = "projects/shop-1234/secrets/store"
      settings  = { SCALESIGNAL_RIVER_SCHEMA = "jobs" }
      network   = { network = "main", subnetwork = "workers" }
    }
  }
  assert {
    condition = { for env in google_cloud_run_v2_worker_pool.watcher[0].template[0].containers[0].env : env.name => try(env.value_source[0].secret_key_ref[0].secret, env.value) } == {
      SCALESIGNAL_FLEET        = "orders-prod"
      SCALESIGNAL_QUEUES       = "mail,video"
      SCALESIGNAL_INTERVAL     = "10s"
      SCALESIGNAL_DETAIL       = "false"
      SCALESIGNAL_GCM_PROJECT  = "shop-1234"
      SCALESIGNAL_GCM_LOCATION = "us-central1"
      SCALESIGNAL_SINK         = "gcm"
      SCALESIGNAL_SOURCE       = "river"
      SCALESIGNAL_RIVER_SCHEMA = "jobs"
      SCALESIGNAL_STORE_URL    = "projects/shop-1234/secrets/store"
    }
    error_message = "The watcher's environment is wrong."
  }
  assert {
    condition     = google_cloud_run_v2_worker_pool.watcher[0].template[0].vpc_access[0].network_interfaces[0].subnetwork == "workers"
    error_message = "The watcher must join the store's network."
  }
  assert {
    condition     = output.watcher_identity == google_service_account.watcher[0].email && google_secret_manager_secret_iam_member.watcher[0].member == google_service_account.watcher[0].member
    error_message = "The watcher's account must be an output, and may read the secret."
  }
}

run "longest_name" {
  command = plan
  variables {
    fleet   = "Orders, in Production (EU) #1"
    watcher = { image = "watcher", source = "river", secret_id = "projects/shop-1234/secrets/store" }
  }
  assert {
    condition     = google_service_account.watcher[0].account_id == "ss-orders-in-${substr(sha256("Orders, in Production (EU) #1"), 0, 8)}-watcher"
    error_message = "A name must be cut short, and keep a hash of the whole."
  }
}

run "name_without_letters" {
  command = plan
  variables {
    fleet = "***"
  }
  assert {
    condition     = can(regex("^ss-[0-9a-f]{8}-crema$", google_cloud_run_v2_service.crema[0].name))
    error_message = "Any fleet must give a valid name."
  }
}

run "threshold_has_three_decimals" {
  command = plan
  variables {
    slots_per_instance = 1
    target_utilization = 2 / 3
  }
  assert {
    condition     = yamldecode(google_parameter_manager_parameter_version.crema[0].parameter_data).spec.scaledObjects[0].spec.triggers[0].metadata.threshold == "0.667"
    error_message = "The threshold must be a short decimal string."
  }
}
