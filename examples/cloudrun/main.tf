locals {
  repository = regex("^(?P<location>.+?)-docker\\.pkg\\.dev/(?P<project>[^/]+)/(?P<name>[^/]+)/", var.image)
}

module "scaling" {
  source = "../../terraform/cloudrun"

  fleet            = var.name
  project          = var.project
  region           = var.region
  workload         = { name = google_cloud_run_v2_worker_pool.worker.name }
  workload_uid     = google_cloud_run_v2_worker_pool.worker.uid
  service_account  = google_service_account.worker.email
  image_repository = local.repository

  target_wait_seconds = 140
  slots_per_instance  = 8 # the worker takes its concurrency from this

  min_instances = var.watcher_image == null ? 1 : 0
  max_instances = 20
  dashboard     = true

  watcher = var.watcher_image == null ? null : {
    image     = var.watcher_image
    source    = "sql"
    secret_id = var.database_url_secret_id
    settings  = { SCALESIGNAL_SQL_QUERY = file("${path.module}/../internal/jobs/depth.sql") }
    network   = var.network
  }

  notification_channels = [] # name who is on call
}

# The module enables this too, but the account cannot wait for a module that needs its email.
resource "google_project_service" "iam" {
  service            = "iam.googleapis.com"
  disable_on_destroy = false
}

resource "google_service_account" "worker" {
  account_id = var.name

  depends_on = [google_project_service.iam]
}

resource "google_secret_manager_secret_iam_member" "worker" {
  secret_id = var.database_url_secret_id
  role      = "roles/secretmanager.secretAccessor"
  member    = google_service_account.worker.member
}

# Cloud Run refuses a revision until its grant on the secret is in force.
resource "time_sleep" "worker_grant" {
  create_duration = "120s"
  triggers        = { grant = google_secret_manager_secret_iam_member.worker.id }
}

resource "google_cloud_run_v2_worker_pool" "worker" {
  name                = var.name
  location            = var.region
  deletion_protection = false

  # The first instance reports the queue. From then on CREMA owns the count.
  scaling {
    scaling_mode          = "MANUAL"
    manual_instance_count = 1
  }

  template {
    service_account = google_service_account.worker.email

    containers {
      image = var.image

      dynamic "env" {
        for_each = module.scaling.environment
        content {
          name  = env.key
          value = env.value
        }
      }

      env {
        name = "DATABASE_URL"
        value_source {
          secret_key_ref {
            secret  = var.database_url_secret_id
            version = "latest"
          }
        }
      }
    }

    dynamic "vpc_access" {
      for_each = var.network[*]
      content {
        egress = "PRIVATE_RANGES_ONLY"
        network_interfaces {
          network    = vpc_access.value.network
          subnetwork = vpc_access.value.subnetwork
        }
      }
    }
  }

  lifecycle {
    ignore_changes = [scaling[0].manual_instance_count, client, client_version]
  }

  depends_on = [time_sleep.worker_grant]
}
