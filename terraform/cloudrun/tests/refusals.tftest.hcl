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

run "project_number" {
  command = plan
  variables {
    project = "123456789012"
  }
  expect_failures = [var.project]
}

run "zone_for_a_region" {
  command = plan
  variables {
    region = "us-central1-a"
  }
  expect_failures = [var.region]
}

run "job_as_a_workload" {
  command = plan
  variables {
    workload = { type = "job", name = "orders" }
  }
  expect_failures = [var.workload]
}

run "workload_id" {
  command = plan
  variables {
    workload = { name = "projects/shop-1234/locations/us-central1/workerPools/orders" }
  }
  expect_failures = [var.workload]
}

run "account_with_a_prefix" {
  command = plan
  variables {
    service_account = "serviceAccount:orders@shop-1234.iam.gserviceaccount.com"
  }
  expect_failures = [var.service_account]
}

run "url_for_a_secret" {
  command = plan
  variables {
    watcher = { image = "watcher", source = "river", secret_id = "postgres://db/jobs" }
  }
  expect_failures = [var.watcher]
}

run "source_that_is_no_name" {
  command = plan
  variables {
    watcher = { image = "watcher", source = "postgres://db/jobs", secret_id = "projects/shop-1234/secrets/store" }
  }
  expect_failures = [var.watcher]
}

run "store_url_in_the_settings" {
  command = plan
  variables {
    watcher = { image = "watcher", source = "river", secret_id = "projects/shop-1234/secrets/store", settings = { SCALESIGNAL_STORE_URL = "postgres://db/jobs" } }
  }
  expect_failures = [var.watcher]
}

run "watcher_as_the_workers" {
  command = plan
  variables {
    queues  = ["mail"]
    watcher = { image = "watcher", source = "sqs", service_account = { email = "orders@shop-1234.iam.gserviceaccount.com" } }
  }
  expect_failures = [var.watcher]
}

run "watcher_account_with_a_prefix" {
  command = plan
  variables {
    queues  = ["mail"]
    watcher = { image = "watcher", source = "sqs", service_account = { email = "serviceAccount:watcher@shop-1234.iam.gserviceaccount.com" } }
  }
  expect_failures = [var.watcher]
}

run "two_watchers" {
  command = plan
  variables {
    queues           = ["mail"]
    watcher          = { image = "watcher", source = "sqs" }
    external_watcher = true
  }
  expect_failures = [var.external_watcher]
}

run "names_that_google_would_refuse" {
  command = plan
  variables {
    name_prefix     = "twelve-chars"
    labels          = { CostCenter = "a" }
    disabled_alerts = ["silent"]
  }
  expect_failures = [var.name_prefix, var.labels, var.disabled_alerts]
}

run "watcher_that_cannot_count_running_jobs" {
  command = plan
  variables {
    queues        = ["mail"]
    min_instances = 0
    watcher       = { image = "watcher", source = "redis-list", secret_id = "projects/shop-1234/secrets/store" }
  }
  expect_failures = [check.watcher_counts_running_jobs]
}

run "watcher_of_workers_that_acknowledge_early" {
  command = plan
  variables {
    queues              = ["mail"]
    target_wait_seconds = 140
    policy              = null
    watcher             = { image = "watcher", source = "rabbitmq", settings = { SCALESIGNAL_RABBITMQ_ACKS_EARLY = "True" } }
  }
  expect_failures = [check.watcher_counts_running_jobs]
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
