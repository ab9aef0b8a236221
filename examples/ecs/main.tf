module "scaling" {
  source = "../../terraform/ecs"

  fleet        = var.name
  cluster_arn  = aws_ecs_cluster.this.arn
  service_name = aws_ecs_service.worker.name
  service_id   = aws_ecs_service.worker.id

  target_wait_seconds = 140 # a task takes about 60 of these to start
  slots_per_instance  = 8   # the worker takes its concurrency from this
  drains              = true

  min_instances = var.watcher_image == null ? 1 : 0
  max_instances = 20
  dashboard     = true

  watcher = var.watcher_image == null ? null : {
    image              = var.watcher_image
    source             = "sql"
    secret_arn         = var.database_url_secret_arn
    settings           = { SCALESIGNAL_SQL_QUERY = file("${path.module}/../internal/jobs/depth.sql") }
    subnet_ids         = var.subnet_ids
    security_group_ids = var.security_group_ids
  }

  alarm_actions = [] # name who is on call
}

resource "aws_ecs_cluster" "this" {
  name = var.name
}

resource "aws_cloudwatch_log_group" "worker" {
  name              = "/ecs/${var.name}"
  retention_in_days = 30
}

resource "aws_ecs_task_definition" "worker" {
  family                   = var.name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = 256
  memory                   = 512
  task_role_arn            = aws_iam_role.task.arn
  execution_role_arn       = aws_iam_role.execution.arn

  container_definitions = jsonencode([{
    name        = "worker"
    image       = var.image
    essential   = true
    stopTimeout = 120 # seconds from SIGTERM to SIGKILL, and the most that Fargate allows
    environment = [for name, value in module.scaling.environment : { name = name, value = value }]
    secrets     = [{ name = "DATABASE_URL", valueFrom = var.database_url_secret_arn }]
    logConfiguration = {
      logDriver = "awslogs"
      options = {
        awslogs-group         = aws_cloudwatch_log_group.worker.name
        awslogs-region        = module.scaling.environment.AWS_REGION
        awslogs-stream-prefix = "ecs"
      }
    }
  }])
}

resource "aws_ecs_service" "worker" {
  name            = "worker"
  cluster         = aws_ecs_cluster.this.arn
  task_definition = aws_ecs_task_definition.worker.arn
  launch_type     = "FARGATE"
  desired_count   = 1

  availability_zone_rebalancing = "DISABLED" # ECS cannot choose which protected task goes

  network_configuration {
    subnets         = var.subnet_ids
    security_groups = var.security_group_ids
  }

  # After the first task, the policies own the count.
  lifecycle {
    ignore_changes = [desired_count]
  }

  depends_on = [aws_iam_role_policy_attachment.scaling, aws_iam_role_policy.execution]
}
