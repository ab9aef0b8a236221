# Blue/green, under either policy: two revisions of one worker pool.
#
# Both report as one fleet, CREMA sets the pool's count, and Cloud Run divides that between them.
# Two pools with a module each would both be sized for the whole queue.

variable "blue" {
  description = "The revision that is being replaced, and its share of the instances. Null gives them all to the latest."
  type        = object({ revision = string, percent = number })
  default     = null
}

module "blue_green" {
  source = "../../terraform/cloudrun"

  fleet           = "orders"
  project         = var.project
  region          = var.region
  workload        = { name = google_cloud_run_v2_worker_pool.blue_green.name }
  workload_uid    = google_cloud_run_v2_worker_pool.blue_green.uid
  service_account = "orders@${var.project}.iam.gserviceaccount.com"

  target_wait_seconds = 140
  min_instances       = 2

  notification_channels = [] # name who is on call
}

resource "google_cloud_run_v2_worker_pool" "blue_green" {
  name     = "orders"
  location = var.region

  scaling {
    scaling_mode          = "MANUAL"
    manual_instance_count = 2
  }

  instance_splits {
    type    = "INSTANCE_SPLIT_ALLOCATION_TYPE_LATEST"
    percent = 100 - try(var.blue.percent, 0)
  }

  dynamic "instance_splits" {
    for_each = var.blue[*]
    content {
      type     = "INSTANCE_SPLIT_ALLOCATION_TYPE_REVISION"
      revision = instance_splits.value.revision
      percent  = instance_splits.value.percent
    }
  }

  template {
    service_account = "orders@${var.project}.iam.gserviceaccount.com"

    containers {
      image = var.image

      dynamic "env" {
        for_each = module.blue_green.environment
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
