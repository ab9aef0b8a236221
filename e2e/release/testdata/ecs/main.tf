provider "aws" {
  region                      = "eu-west-1"
  access_key                  = "testing"
  secret_key                  = "testing"
  skip_metadata_api_check     = true
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  max_retries                 = 1
}

resource "aws_vpc" "this" {
  cidr_block = "10.0.0.0/16"
}

resource "aws_subnet" "this" {
  vpc_id     = aws_vpc.this.id
  cidr_block = "10.0.1.0/24"
}

resource "aws_security_group" "this" {
  vpc_id = aws_vpc.this.id
}

resource "aws_ecs_cluster" "this" {
  name = "shop"
}

resource "aws_ecs_task_definition" "worker" {
  family                = "worker"
  network_mode          = "awsvpc"
  container_definitions = jsonencode([{ name = "worker", image = "images.invalid/worker", memory = 512 }])
}

resource "aws_ecs_service" "worker" {
  for_each = toset(["demand", "wait"])

  name            = each.key
  cluster         = aws_ecs_cluster.this.arn
  task_definition = aws_ecs_task_definition.worker.arn

  network_configuration {
    subnets         = [aws_subnet.this.id]
    security_groups = [aws_security_group.this.id]
  }

  lifecycle {
    ignore_changes = all
  }
}

module "full" {
  source = "../terraform/ecs"
  #+ policy = "demand"

  fleet         = "Orders in Production (EU) #1"
  queues        = ["mail", "video"]
  cluster_arn   = aws_ecs_cluster.this.arn
  service_name  = aws_ecs_service.worker["demand"].name
  min_instances = 0
  dashboard     = true

  watcher = {
    image              = "images.invalid/watcher"
    source             = "river"
    secret_arn         = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:database-AbCdEf"
    settings           = { SCALESIGNAL_RIVER_SCHEMA = "jobs" }
    subnet_ids         = [aws_subnet.this.id]
    security_group_ids = [aws_security_group.this.id]
  }
}

module "second_pool" {
  source = "../terraform/ecs"
  #+ policy = "demand"

  fleet                  = "reports"
  cluster_arn            = aws_ecs_cluster.this.arn
  service_name           = module.full.service_name
  create_scalable_target = false
}

module "wait" {
  source = "../terraform/ecs"

  fleet               = "mail"
  target_wait_seconds = 140
  cluster_arn         = aws_ecs_cluster.this.arn
  service_name        = aws_ecs_service.worker["wait"].name
  max_instances       = 4
}

output "wait" {
  value = module.wait
}

output "full" {
  value = module.full
}

output "second_pool" {
  value = module.second_pool
}
