output "environment" {
  description = "The variables to set on the workers, for core.ConfigFromEnv and gcm.FromEnv. They do not depend on the workload."
  value       = tomap(merge(local.shared_environment, local.waits ? {} : { SCALESIGNAL_SLOTS = tostring(local.demand_slots) }))

  depends_on = [google_project_service.this, google_project_iam_member.workers]
}

output "demand_query" {
  description = "The PromQL that CREMA scales on under either policy, to try in Metrics Explorer."
  value       = local.query
}

output "watcher_environment" {
  description = "The variables for a watcher of your own, which adds SCALESIGNAL_SOURCE and that source's settings."
  value       = tomap(local.watcher_environment)

  depends_on = [google_project_service.this]
}

output "watcher_identity" {
  description = "The email address of the watcher's service account, to grant it access to the queue. Null without a watcher."
  value       = local.watcher_email
}

output "alerts" {
  description = "The alert policies' ids, by key."
  value       = { for key, alert in google_monitoring_alert_policy.this : key => alert.id }
}

output "dashboard" {
  description = "The dashboard's id, or null."
  value       = one(google_monitoring_dashboard.this[*].id)
}

output "crema_identity" {
  description = "The email address of CREMA's service account. Null with create_crema = false."
  value       = one(google_service_account.crema[*].email)
}

output "crema_operations_role" {
  description = "The name of the role with which CREMA follows its resizes. Null with create_crema = false."
  value       = one(google_project_iam_member.crema_operations[*].role)
}

output "crema_spec" {
  description = "The spec of CREMA's configuration, for a CREMA of your own. Add no trigger to its scaled object: that one would decide alone whenever the query has no value."
  value       = local.crema_spec
}
