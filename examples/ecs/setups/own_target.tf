# A scalable target of your own, here shared by two pools of slots in each task.
#
# Under the Demand policy each pool has a module: ECS adds tasks when any asks, and removes them when all agree.
# A container has one environment, so set the second sampler's Fleet, Queues and Slots in code.
# At a minimum of 0, each pool needs a watcher.
# Under the Wait policy the target takes one module, with each pool's slots in per_queue, and no other policy.
resource "aws_appautoscaling_target" "media" {
  service_namespace  = "ecs"
  scalable_dimension = "ecs:service:DesiredCount"
  resource_id        = "service/${basename(var.cluster_arn)}/media"
  min_capacity       = 2
  max_capacity       = 40
}

module "pool" {
  source   = "../../../terraform/ecs"
  for_each = { images = 16, video = 2 }

  fleet              = "${each.key}-prod"
  policy             = "demand"
  queues             = [each.key]
  slots_per_instance = each.value
  cluster_arn        = var.cluster_arn
  service_name       = basename(aws_appautoscaling_target.media.resource_id) # waits for the target

  create_scalable_target = false
  min_instances          = aws_appautoscaling_target.media.min_capacity
  max_instances          = aws_appautoscaling_target.media.max_capacity

  disabled_alerts = ["above_need"] # the other pool may need the tasks

  alarm_actions = [] # name who is on call
}
