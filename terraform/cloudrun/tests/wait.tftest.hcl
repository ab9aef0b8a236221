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

run "wait" {
  variables {
    target_wait_seconds = 140
    policy              = null
    job_seconds         = 0.25
    per_queue           = { mail = { slots = 4 } }
    min_instances       = 0
    dashboard           = true
    watcher             = { image = "watcher", source = "river", secret_id = "projects/shop-1234/secrets/store" }
  }
  assert {
    condition = local.sizing_environment == tomap({
      SCALESIGNAL_TARGET_WAIT   = "140s"
      SCALESIGNAL_STARTUP       = "60s"
      SCALESIGNAL_MIN_INSTANCES = "0"
      SCALESIGNAL_JOB_DURATION  = "0.25s"
      SCALESIGNAL_WATCHER_SIZES = "true"
      SCALESIGNAL_MAX_INSTANCES = "100"
      SCALESIGNAL_PER_QUEUE     = jsonencode({ mail = { slots = 4 } })
    })
    error_message = "The sizing variables are wrong."
  }
  assert {
    condition     = alltrue([for name, value in output.environment : { for env in google_cloud_run_v2_worker_pool.watcher[0].template[0].containers[0].env : env.name => env.value }[name] == value])
    error_message = "The watcher must have the workers' settings."
  }
  assert {
    condition     = keys(local.alerts) == local.alert_keys && keys(output.alerts) == ["above_need", "below_need", "no_signal", "stalled", "store_unreadable", "target_missed"]
    error_message = "The alerts are wrong."
  }
  assert {
    condition     = !strcontains(jsonencode([local.alerts, local.charts]), "scalesignal_instance_")
    error_message = "Workers may embed nothing, so no alert or chart may read an instance gauge."
  }
}

run "back_to_demand" {
  variables {
    watcher = { image = "watcher", source = "river", secret_id = "projects/shop-1234/secrets/store" }
  }
  assert {
    condition     = yamldecode(google_parameter_manager_parameter_version.crema[0].parameter_data).spec.scaledObjects[0].spec.triggers[0].metadata.threshold == "5.6" && setunion(keys(output.alerts), ["target_missed"]) == toset(local.alert_keys) && length(output.alerts) == 5
    error_message = "One apply must bring the Demand policy back."
  }
  assert {
    condition     = length(setintersection(keys({ for env in google_cloud_run_v2_worker_pool.watcher[0].template[0].containers[0].env : env.name => env.value }), ["SCALESIGNAL_SLOTS", "SCALESIGNAL_TARGET_WAIT"])) == 0
    error_message = "The watcher must stop sizing."
  }
}

run "service" {
  variables {
    target_wait_seconds = 140
    policy              = null
    workload            = { type = "service", name = "orders" }
  }
  assert {
    condition     = strcontains(local.alerts.above_need.query, "{monitored_resource=\"cloud_run_revision\",project_id=\"shop-1234\",location=\"us-central1\",service_name=\"orders\"}")
    error_message = "A service's instances are counted by its revisions."
  }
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
    watcher = { image = "w", source = "bullmq" }
  }
  expect_failures = [var.queues]
}

run "alerts_that_go_to_nobody" {
  command = plan
  variables {
    notification_channels = null
  }
  expect_failures = [check.alerts_reach_someone]
}
