locals {
  watchers         = var.watcher == null ? 0 : 1
  watcher_accounts = var.watcher == null ? 0 : var.watcher.service_account == null ? 1 : 0
  watcher_email    = var.watcher == null ? null : var.watcher.service_account == null ? google_service_account.watcher[0].email : var.watcher.service_account.email

  # A new secret's id is unknown at plan time, and so is whether it equals null. But lower() fails only on
  # a value that is known to be null, so this count is always known.
  watcher_secrets = try(length([lower(var.watcher.secret_id)]), 0)

  watcher_environment = merge(
    local.shared_environment,
    { SCALESIGNAL_SINK = "gcm" },
    local.waits ? { SCALESIGNAL_MIN_INSTANCES = tostring(var.min_instances) } : {},
  )
  watcher_variables = var.watcher == null ? {} : merge(var.watcher.settings, local.watcher_environment, { SCALESIGNAL_SOURCE = var.watcher.source })
}

resource "google_service_account" "watcher" {
  count = local.watcher_accounts

  project      = var.project
  account_id   = "${local.name}-watcher"
  display_name = "scalesignal watcher"

  depends_on = [google_project_service.this]
}

resource "google_project_iam_member" "watcher" {
  count = local.watchers

  project = var.project
  role    = "roles/monitoring.metricWriter"
  member  = "serviceAccount:${local.watcher_email}"
}

resource "google_secret_manager_secret_iam_member" "watcher" {
  count = local.watcher_secrets

  secret_id = var.watcher.secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = "serviceAccount:${local.watcher_email}"
}

resource "time_sleep" "watcher_grants" {
  count = local.watchers

  create_duration = local.grant_delay
  triggers = {
    project = google_project_iam_member.watcher[0].id
    secret  = join("", google_secret_manager_secret_iam_member.watcher[*].id)
  }
}

resource "google_cloud_run_v2_worker_pool" "watcher" {
  count = local.watchers

  project             = var.project
  location            = var.region
  name                = "${local.name}-watcher"
  labels              = var.labels
  deletion_protection = false

  scaling {
    scaling_mode          = "MANUAL"
    manual_instance_count = 1
  }

  template {
    service_account = local.watcher_email
    labels          = var.labels

    containers {
      image = var.watcher.image
      args  = ["run"]

      # A for_each takes nothing sensitive. The names are no secret, and the values stay as they were given.
      dynamic "env" {
        for_each = nonsensitive(sensitive(keys(local.watcher_variables)))
        content {
          name  = env.value
          value = local.watcher_variables[env.value]
        }
      }

      dynamic "env" {
        for_each = nonsensitive(sensitive(range(local.watcher_secrets)))
        content {
          name = "SCALESIGNAL_STORE_URL"
          value_source {
            secret_key_ref {
              secret  = var.watcher.secret_id
              version = "latest"
            }
          }
        }
      }

      resources {
        limits = { cpu = "1", memory = "512Mi" }
      }
    }

    dynamic "vpc_access" {
      for_each = nonsensitive(sensitive(var.watcher.network == null)) ? [] : [1]
      content {
        egress = "PRIVATE_RANGES_ONLY"
        network_interfaces {
          network    = var.watcher.network.network
          subnetwork = var.watcher.network.subnetwork
          tags       = var.watcher.network.tags
        }
      }
    }
  }

  depends_on = [time_sleep.watcher_grants]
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
