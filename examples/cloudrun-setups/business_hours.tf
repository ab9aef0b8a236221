# A higher minimum in business hours, under either policy.
#
# Cloud Run has no schedule, and CREMA's cron trigger is not safe: whenever the fleet's query had no value,
# the cron trigger would decide alone and stop busy workers. So a scheduled pipeline applies this with
# business_hours set. Each change restarts CREMA, and leaves the workers alone.

variable "business_hours" {
  description = "Whether it is business hours now."
  type        = bool
  default     = false
}

module "business_hours" {
  source = "../../terraform/cloudrun"

  fleet           = "reports"
  project         = var.project
  region          = var.region
  workload        = { name = "reports" }
  service_account = "reports@${var.project}.iam.gserviceaccount.com"

  target_wait_seconds = 140
  min_instances       = var.business_hours ? 5 : 1

  notification_channels = [] # name who is on call
}
