locals {
  watchers     = var.watcher == null ? 0 : 1
  watcher_name = "${local.name}-watcher"

  # The secret, or none.
  watcher_secrets = var.watcher == null ? [] : compact([var.watcher.secret_arn])

  watcher_environment = merge(
    var.watcher == null ? {} : merge(var.watcher.settings, { SCALESIGNAL_SOURCE = var.watcher.source }),
    local.shared_environment,
    { SCALESIGNAL_SINK = "cloudwatch" },
  )
}

resource "aws_cloudwatch_log_group" "watcher" {
  count = local.watchers

  name              = "/ecs/${local.watcher_name}"
  retention_in_days = var.log_retention_days
  tags              = var.tags
}

resource "aws_ecs_task_definition" "watcher" {
  count = local.watchers

  family                   = local.watcher_name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = 256
  memory                   = 512
  task_role_arn            = local.watcher_task_role_arn
  execution_role_arn       = local.watcher_execution_role_arn
  tags                     = var.tags

  runtime_platform {
    operating_system_family = "LINUX"
    cpu_architecture        = var.watcher.cpu_architecture
  }

  container_definitions = jsonencode([{
    name                   = "watcher"
    image                  = var.watcher.image
    command                = ["run"]
    essential              = true
    readonlyRootFilesystem = true
    secrets                = [for arn in local.watcher_secrets : { name = "SCALESIGNAL_STORE_URL", valueFrom = arn }]
    environment            = [for name, value in local.watcher_environment : { name = name, value = value }]
    logConfiguration = {
      logDriver = "awslogs"
      options = {
        awslogs-group         = aws_cloudwatch_log_group.watcher[0].name
        awslogs-region        = local.region
        awslogs-stream-prefix = "ecs"
      }
    }
  }])
}

resource "aws_ecs_service" "watcher" {
  count = local.watchers

  name            = local.watcher_name
  cluster         = var.cluster_arn
  task_definition = aws_ecs_task_definition.watcher[0].arn
  launch_type     = "FARGATE"
  desired_count   = 1
  tags            = var.tags
  propagate_tags  = length(var.tags) > 0 ? "SERVICE" : null # the task is what is billed

  network_configuration {
    subnets          = var.watcher.subnet_ids
    security_groups  = var.watcher.security_group_ids
    assign_public_ip = var.watcher.assign_public_ip
  }

  depends_on = [aws_iam_policy.task, aws_iam_role_policy.watcher, aws_iam_role_policy.watcher_execution]
}

check "watcher_counts_running_jobs" {
  assert {
    condition = var.watcher == null || (var.min_instances > 0 && var.target_wait_seconds == null) ? true : !anytrue([
      var.watcher.source == "redis-list" && !contains(keys(var.watcher.settings), "SCALESIGNAL_LIST_PROCESSING_KEY"),
      var.watcher.source == "sql" && !strcontains(lower(lookup(var.watcher.settings, "SCALESIGNAL_SQL_QUERY", "")), "running"),
      var.watcher.source == "rabbitmq" && contains(["1", "t", "true"], lower(lookup(var.watcher.settings, "SCALESIGNAL_RABBITMQ_ACKS_EARLY", ""))),
    ])
    error_message = "The watcher cannot count running jobs. With a wait target there is then no size; without one, at a minimum of 0, busy workers that fail to report look idle and are stopped. Give a list SCALESIGNAL_LIST_PROCESSING_KEY or a query the column \"running\", or have RabbitMQ's workers acknowledge each job when it ends."
  }
}
