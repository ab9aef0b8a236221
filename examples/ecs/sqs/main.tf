# Workers in any language that take jobs from SQS and embed nothing. The watcher sizes them, down to zero.
module "scaling" {
  source = "../../../terraform/ecs"

  fleet        = var.name
  cluster_arn  = aws_ecs_cluster.this.arn
  service_name = aws_ecs_service.worker.name
  service_id   = aws_ecs_service.worker.id

  target_wait_seconds = 140
  slots_per_instance  = 10 # the messages that one task works on at once
  job_seconds         = 20 # SQS does not count the jobs that end, so their length cannot be measured

  drains = true # the image's entry point is `scalesignal exec`

  min_instances = 0
  max_instances = 20

  watcher = {
    image              = var.watcher_image
    source             = "sqs"
    settings           = { SCALESIGNAL_SQS_QUEUE_URLS = aws_sqs_queue.jobs.url, SCALESIGNAL_SQS_DELETES = "after-job" }
    sqs_queue_arns     = [aws_sqs_queue.jobs.arn]
    subnet_ids         = var.subnet_ids
    security_group_ids = var.security_group_ids
  }

  alarm_actions = [] # name who is on call
}

resource "aws_sqs_queue" "jobs" {
  name                       = var.name
  visibility_timeout_seconds = 120 # longer than any job
  redrive_policy             = jsonencode({ deadLetterTargetArn = aws_sqs_queue.failed.arn, maxReceiveCount = 5 })
}

# Without it, a job that always fails would keep the fleet awake.
resource "aws_sqs_queue" "failed" {
  name = "${var.name}-failed"
}

resource "aws_ecs_cluster" "this" {
  name = var.name
}

resource "aws_ecs_task_definition" "worker" {
  family                   = var.name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = 256
  memory                   = 512
  task_role_arn            = aws_iam_role.worker.arn
  execution_role_arn       = var.execution_role_arn

  container_definitions = jsonencode([{
    name        = "worker"
    image       = var.image
    stopTimeout = 120 # for the stops that no protection holds back, such as a task's retirement
    environment = [{ name = "QUEUE_URL", value = aws_sqs_queue.jobs.url }]
  }])
}

resource "aws_ecs_service" "worker" {
  name            = "worker"
  cluster         = aws_ecs_cluster.this.arn
  task_definition = aws_ecs_task_definition.worker.arn
  launch_type     = "FARGATE"

  availability_zone_rebalancing = "DISABLED" # ECS cannot choose which protected task goes

  network_configuration {
    subnets         = var.subnet_ids
    security_groups = var.security_group_ids
  }

  lifecycle {
    ignore_changes = [desired_count]
  }
}

resource "aws_iam_role" "worker" {
  name = "${var.name}-task"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "ecs-tasks.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "worker" {
  name = "take-jobs"
  role = aws_iam_role.worker.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = ["sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:ChangeMessageVisibility"], Resource = aws_sqs_queue.jobs.arn }]
  })
}

resource "aws_iam_role_policy" "drain" {
  name   = "drain"
  role   = aws_iam_role.worker.name
  policy = module.scaling.drain_policy
}
