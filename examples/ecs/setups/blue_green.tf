# ECS's own blue/green deployments, under either policy. Both revisions are one service and one fleet, and both take jobs.
#
# While they overlap, the service has twice its tasks and does not scale in. The Demand policy counts the slots of
# both, so it adds tasks later than usual.
resource "aws_ecs_service" "orders" {
  name            = "orders"
  cluster         = var.cluster_arn
  task_definition = var.task_definition_arn
  launch_type     = "FARGATE"
  desired_count   = 1

  deployment_configuration {
    strategy             = "BLUE_GREEN"
    bake_time_in_minutes = 10 # an overlap of 30 minutes would set off the alert above_need
  }

  network_configuration {
    subnets = var.subnet_ids
  }

  lifecycle {
    ignore_changes = [desired_count]
  }
}

module "orders" {
  source = "../../../terraform/ecs"

  fleet               = "orders-prod"
  cluster_arn         = var.cluster_arn
  service_name        = aws_ecs_service.orders.name
  service_id          = aws_ecs_service.orders.id
  target_wait_seconds = 140
  max_instances       = 10

  alarm_actions = [] # name who is on call
}
