output "demand_query" {
  description = "The KQL that the fleet scales on, to try in the workspace's Logs. Null if the rule asks the watcher."
  value       = lookup(module.scaling.scale_rule.metadata, "query", null)
}
