# A worker that also serves HTTP, under either policy.
#
# The queue alone sets the count, and requests add no instance. Keep a minimum that carries the traffic:
# at 0 the service refuses every request.

module "http" {
  source = "../../terraform/cloudrun"

  fleet           = "storefront"
  project         = var.project
  region          = var.region
  workload        = { type = "service", name = google_cloud_run_v2_service.http.name }
  workload_uid    = google_cloud_run_v2_service.http.uid
  service_account = "storefront@${var.project}.iam.gserviceaccount.com"

  target_wait_seconds = 140
  min_instances       = 3

  notification_channels = [] # name who is on call
}

resource "google_cloud_run_v2_service" "http" {
  name     = "storefront"
  location = var.region

  scaling {
    scaling_mode          = "MANUAL"
    manual_instance_count = 3
  }

  template {
    service_account = "storefront@${var.project}.iam.gserviceaccount.com"

    containers {
      image = var.image

      # Jobs and pushes need CPU between requests.
      resources {
        cpu_idle = false
      }

      dynamic "env" {
        for_each = module.http.environment
        content {
          name  = env.key
          value = env.value
        }
      }
    }
  }

  lifecycle {
    ignore_changes = [scaling[0].manual_instance_count]
  }
}
