# A higher minimum in business hours, under either policy.
#
# A schedule changes the target's minimum, and Terraform would change it back. So the target is your own, and ignores that.
# If the module has made the target already, move it, since destroying it deletes the policies too:
#
#   moved {
#     from = module.reports.aws_appautoscaling_target.this[0]
#     to   = aws_appautoscaling_target.reports
#   }
locals {
  reports = { night = 1, day = 5, most = 10 }
}

resource "aws_appautoscaling_target" "reports" {
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${basename(var.cluster_arn)}/reports"
  min_capacity       = local.reports.night
  max_capacity       = local.reports.most

  lifecycle {
    ignore_changes = [min_capacity]
  }
}

resource "aws_appautoscaling_scheduled_action" "reports" {
  for_each = {
    morning = { hour = 8, minimum = local.reports.day }
    evening = { hour = 18, minimum = local.reports.night }
  }

  name               = "reports-${each.key}"
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = aws_appautoscaling_target.reports.resource_id
  schedule           = "cron(0 ${each.value.hour} ? * MON-FRI *)"
  timezone           = "Europe/Paris"

  scalable_target_action {
    min_capacity = each.value.minimum
  }
}

module "reports" {
  source = "../../../terraform/ecs"

  fleet               = "reports-prod"
  cluster_arn         = var.cluster_arn
  service_name        = basename(aws_appautoscaling_target.reports.resource_id) # waits for the target
  target_wait_seconds = 140

  create_scalable_target  = false
  min_instances           = local.reports.night
  scheduled_min_instances = local.reports.day
  max_instances           = local.reports.most

  alarm_actions = [] # name who is on call
}
