output "environment" {
  description = "The variables to set on the workers, for core.ConfigFromEnv and azure.FromEnv."
  value = tomap(merge(
    local.shared_environment,
    { AZURE_CLIENT_ID = var.worker_identity.client_id },
    local.waits ? {} : { SCALESIGNAL_SLOTS = tostring(local.demand_slots) },
  ))

  depends_on = [azurerm_role_assignment.workers]
}

output "scale" {
  description = "The arguments of the same names in the app's template block."
  value = {
    min_replicas                = var.min_instances
    max_replicas                = var.max_instances
    polling_interval_in_seconds = local.polling_seconds
    cooldown_period_in_seconds  = local.cooldown_seconds
  }
}

output "scale_rule" {
  description = "The arguments of the app's custom_scale_rule block. authentication is a list of its blocks."
  value       = one(concat(local.query_rules, local.watcher_rules))

  depends_on = [azurerm_role_assignment.scaler, azurerm_log_analytics_workspace_table_custom_log.this]
}

output "watcher_environment" {
  description = "The variables for a watcher of your own. Add its source's, and give its identity Monitoring Metrics Publisher on collection_rule_id."
  value       = tomap(local.watcher_environment)
}

output "watcher_identity" {
  description = "The id, client_id and principal_id of the identity that the watcher runs as. Null without a watcher."
  value       = local.watcher_identity
}

output "collection_rule_id" {
  description = "The resource id of the data collection rule that takes the fleet's rows."
  value       = azurerm_monitor_data_collection_rule.this.id
}

output "workspace_id" {
  description = "The resource id of the Log Analytics workspace that holds them."
  value       = azurerm_log_analytics_workspace.this.id
}

output "role_assignments" {
  description = "The ids of the role assignments: the workers', the scaler's or null, and the watcher's by role."
  value = {
    workers = azurerm_role_assignment.workers.id
    scaler  = one(azurerm_role_assignment.scaler[*].id)
    watcher = { for role, grant in azurerm_role_assignment.watcher : role => grant.id }
  }
}

output "alerts" {
  description = "The alerts' ids, by key."
  value       = { for key, alert in azurerm_monitor_scheduled_query_rules_alert_v2.this : key => alert.id }
}

output "dashboard" {
  description = "The workbook's id. Null without a dashboard."
  value       = one(azurerm_application_insights_workbook.this[*].id)
}
