# A worker that also serves HTTP. ECS adds tasks when the queue or the CPU asks, and removes them when both agree.
#
# It needs the Demand policy, since the Wait policy would take away the tasks that the CPU asked for.
module "web" {
  source = "../../../terraform/ecs"

  fleet         = "web-prod"
  cluster_arn   = var.cluster_arn
  service_name  = "web"
  policy        = "demand"
  min_instances = 2 # a request does not wake a service at zero

  disabled_alerts = ["above_need"] # requests may need the tasks

  alarm_actions = [] # name who is on call
}

resource "aws_appautoscaling_policy" "web_cpu" {
  name               = "web-cpu"
  policy_type        = "TargetTrackingScaling"
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${basename(var.cluster_arn)}/${module.web.service_name}" # waits for the target

  target_tracking_scaling_policy_configuration {
    target_value = 60

    predefined_metric_specification {
      predefined_metric_type = "ECSServiceAverageCPUUtilization"
    }
  }
}
