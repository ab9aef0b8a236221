# The first two go into the service, so neither may depend on service_name or service_id.

output "environment" {
  description = "The variables to set on the workers' container."
  value       = tomap(merge(local.shared_environment, local.follows_size ? {} : { SCALESIGNAL_SLOTS = tostring(local.demand_slots) }))
}

output "task_policy_arn" {
  description = "The IAM policy to attach to the workers' task role, not to their execution role."
  value       = aws_iam_policy.task.arn
}

output "drain_policy" {
  description = "All that `scalesignal exec` or ecsapi needs, as an IAM document for the workers' task role. It names the service, so the service cannot depend on it."
  value       = local.drain_policy
}

output "service_name" {
  description = "The service's name, once its scalable target exists. Pass it to the module of another pool in the same service."
  value       = var.service_name
  depends_on  = [aws_appautoscaling_target.this]
}

output "alerts" {
  description = "The ARN of each alert's alarm, by the keys of disabled_alerts."
  value       = { for name, alert in local.alerts : alert.key => aws_cloudwatch_metric_alarm.alert[name].arn }
}

output "dashboard" {
  description = "The dashboard's name, or null."
  value       = one(aws_cloudwatch_dashboard.this[*].dashboard_name)
}

output "scaling_policies" {
  description = "The ARN of each scaling policy, by the end of its name."
  value = merge(
    { for policy in aws_appautoscaling_policy.tracking : "tracking" => policy.arn },
    { for policy in aws_appautoscaling_policy.step : "step" => policy.arn },
    { for name, policy in aws_appautoscaling_policy.band : name => policy.arn },
  )
}

output "scaling_alarms" {
  description = "The ARN of each alarm that scales the service, by the end of its name. Target tracking has two more, which AWS makes."
  value = merge(
    { for alarm in aws_cloudwatch_metric_alarm.step : "step" => alarm.arn },
    { for alarm in aws_cloudwatch_metric_alarm.wake : "wake" => alarm.arn },
    { for name, alarm in aws_cloudwatch_metric_alarm.band : name => alarm.arn },
  )
}

output "watcher_environment" {
  description = "The variables of the watcher. One of your own also needs its source, that source's settings and any store URL."
  value       = tomap(local.watcher_environment)
}

output "watcher_identity" {
  description = "The ARN of the role that the watcher runs as, for a queue's own policy to admit. Null without watcher."
  value       = local.watcher_task_role_arn
}

output "watcher_execution_role_arn" {
  description = "The role that ECS starts the watcher as, for a secret's or a registry's own policy to admit. Null without watcher."
  value       = local.watcher_execution_role_arn
}

output "watcher_policies" {
  description = "What a watcher's task role and execution role need, as IAM documents for roles of your own. The second is null without watcher."
  value       = { task = local.watcher_task_policy, execution = local.watcher_execution_policy }
}
