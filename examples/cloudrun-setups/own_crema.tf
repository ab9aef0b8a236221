# Your own CREMA, under either policy. One can serve several fleets, and so is paid for once.
#
# Run it with CREMA_CONFIG set to the version below, and grant it the roles in terraform/cloudrun/crema_iam.tf.

module "own_crema" {
  source   = "../../terraform/cloudrun"
  for_each = toset(["mail", "video"])

  fleet           = each.key
  queues          = [each.key]
  project         = var.project
  region          = var.region
  workload        = { name = each.key }
  service_account = "${each.key}-worker@${var.project}.iam.gserviceaccount.com"

  target_wait_seconds = 140
  create_crema        = false

  notification_channels = [] # name who is on call
}

locals {
  crema_config = yamlencode({
    apiVersion = "crema/v1"
    kind       = "CremaConfig"
    metadata   = { name = "shared" }
    # Only the scaled objects differ between fleets.
    spec = merge(module.own_crema["mail"].crema_spec, {
      scaledObjects = flatten([for fleet in module.own_crema : fleet.crema_spec.scaledObjects])
    })
  })
}

resource "google_parameter_manager_parameter_version" "own_crema" {
  parameter            = "projects/${var.project}/locations/global/parameters/crema"
  parameter_version_id = "v-${substr(sha256(local.crema_config), 0, 16)}"
  parameter_data       = local.crema_config
}
