# All that an account may require, under both policies, with the longest prefix and fleet's name.
module "governed" {
  source   = "../terraform/ecs"
  for_each = { demand = null, wait = 140 }

  fleet               = "a fleet whose name is far longer than IAM allows"
  cluster_arn         = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
  service_name        = "governed"
  target_wait_seconds = each.value
  policy              = each.value == null ? "demand" : null
  max_instances       = 2
  dashboard           = true
  watcher             = { image = "w", source = "a-new-source", subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }

  tags                 = { team = "orders" }
  name_prefix          = "acme-platform-eu_prod-1-"
  permissions_boundary = "arn:aws:iam::123456789012:policy/boundary"
  log_retention_days   = 365
}

module "own_role" {
  source   = "../terraform/ecs"
  for_each = toset(["task_role", "execution_role"])

  fleet           = each.key
  cluster_arn     = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
  service_name    = each.key
  policy          = "demand"
  queues          = ["mail"]
  disabled_alerts = ["no_signal", "store_unreadable", "stalled", "below_need", "above_need", "target_missed"]

  watcher = {
    image              = "w"
    source             = "sqs"
    subnet_ids         = ["subnet-1"]
    security_group_ids = ["sg-1"]
    (each.key)         = { arn = "arn:aws:iam::123456789012:role/own" }
  }
}

output "own_identity" {
  value = module.own_role["task_role"].watcher_identity
}
