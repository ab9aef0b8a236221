# The mocks name this provider.
terraform {
  required_providers {
    time = { source = "hashicorp/time" }
  }
}

module "full" {
  source = "../terraform/cloudrun"
  #+ policy = "demand"

  fleet            = "Orders in Production (EU) #1"
  queues           = ["mail", "video"]
  project          = "shop-1234"
  region           = "us-central1"
  workload         = { name = "orders" }
  service_account  = "orders@shop-1234.iam.gserviceaccount.com"
  image_repository = { project = "shop-1234", location = "us-central1", name = "images" }
  min_instances    = 0
  dashboard        = true

  watcher = {
    image     = "images.invalid/watcher"
    source    = "river"
    secret_id = "projects/shop-1234/secrets/store"
    settings  = { SCALESIGNAL_RIVER_SCHEMA = "jobs" }
    network   = { network = "main", subnetwork = "workers" }
  }

  notification_channels = [] # a plan only warns without it, but that fails a mocked run
}

module "service" {
  source = "../terraform/cloudrun"
  #+ policy = "demand"

  fleet           = "reports"
  project         = "shop-1234"
  region          = "us-central1"
  workload        = { type = "service", name = "reports" }
  service_account = "reports@shop-1234.iam.gserviceaccount.com"

  notification_channels = [] # a plan only warns without it, but that fails a mocked run
}

module "wait" {
  source = "../terraform/cloudrun"

  fleet               = "mail"
  target_wait_seconds = 140
  project             = "shop-1234"
  region              = "us-central1"
  workload            = { name = "mail" }
  service_account     = "mailer@shop-1234.iam.gserviceaccount.com"

  notification_channels = [] # a plan only warns without it, but that fails a mocked run
}

output "wait" {
  value = module.wait
}

output "full" {
  value = module.full
}

output "service" {
  value = module.service
}
