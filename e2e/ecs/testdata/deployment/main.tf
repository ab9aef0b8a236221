# The example with its watcher, and a service of two pools: a module for each under the Demand policy,
# and one for both under the Wait policy.
variable "target_wait_seconds" {
  type    = number
  default = null
}

variable "give_service_id" {
  type    = bool
  default = false
}

variable "second_stage" {
  type    = bool
  default = false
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

module "example" {
  source = "../examples/ecs"

  name                    = "orders-prod"
  image                   = "registry.example/worker:1"
  watcher_image           = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/scalesignal:1"
  database_url_secret_arn = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:database-AbCdEf"
  subnet_ids              = [aws_subnet.this.id]
  security_group_ids      = [aws_security_group.this.id]
}

resource "aws_ecs_service" "this" {
  for_each = toset(["pools", "reports"])

  name            = each.key
  cluster         = module.example.cluster_arn
  task_definition = aws_ecs_task_definition.pools.arn

  network_configuration {
    subnets         = [aws_subnet.this.id]
    security_groups = [aws_security_group.this.id]
  }

  lifecycle {
    ignore_changes = all
  }
}

resource "aws_ecs_task_definition" "pools" {
  family                = "pools"
  network_mode          = "awsvpc"
  container_definitions = jsonencode([{ name = "worker", image = "registry.example/worker:1", memory = 512 }])
}

locals {
  pools_id = var.give_service_id ? aws_ecs_service.this["pools"].id : null
}

resource "terraform_data" "upstream" {
  input = var.target_wait_seconds
}

module "first_pool" {
  source = "../terraform/ecs"

  fleet               = "pools"
  cluster_arn         = module.example.cluster_arn
  service_name        = aws_ecs_service.this["pools"].name
  service_id          = local.pools_id
  max_instances       = sensitive(5)
  dashboard           = true
  target_wait_seconds = var.target_wait_seconds
  policy              = var.target_wait_seconds == null ? "demand" : null
  per_queue           = var.target_wait_seconds == null ? {} : { mail = { slots = 5 } }

  depends_on = [terraform_data.upstream]
}

module "second_pool" {
  source = "../terraform/ecs"
  count  = var.target_wait_seconds == null ? 1 : 0

  fleet                  = "mail & \"sms\""
  policy                 = "demand"
  namespace              = "Acme/Jobs"
  queues                 = ["mail", "sms"]
  slots_per_instance     = 5
  interval_seconds       = 20
  cluster_arn            = module.example.cluster_arn
  service_name           = module.first_pool.service_name
  service_id             = local.pools_id
  create_scalable_target = false
}

# The test copies this one set-up here.
module "business_hours" {
  source = "./setups/business_hours"

  cluster_arn = module.example.cluster_arn
  depends_on  = [aws_ecs_service.this["reports"]]
}

# A stage whose owner forgot to rename the fleet.
module "second_stage" {
  source = "../terraform/ecs"
  count  = var.second_stage ? 1 : 0

  fleet                  = "orders-prod"
  cluster_arn            = module.example.cluster_arn
  service_name           = "staging"
  policy                 = "demand"
  create_scalable_target = false
}

output "environment" {
  value = one(module.second_pool[*].environment)
}
