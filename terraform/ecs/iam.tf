# Application Auto Scaling needs no role from here: AWS creates a service-linked one.
locals {
  publish_statement = {
    Sid       = "Publish"
    Effect    = "Allow"
    Action    = ["cloudwatch:PutMetricData"]
    Resource  = ["*"] # the action has no resources
    Condition = { StringEquals = { "cloudwatch:namespace" = var.namespace } }
  }

  # A task's ARN names its cluster and not its service, so this is as narrow as IAM can go.
  cluster_tasks = "${replace(var.cluster_arn, ":cluster/", ":task/")}/*"

  drain_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid      = "ProtectAndFindTheDeployment"
      Effect   = "Allow"
      Action   = ["ecs:UpdateTaskProtection", "ecs:DescribeTasks"]
      Resource = [local.cluster_tasks]
      }, {
      Sid      = "WatchTheService"
      Effect   = "Allow"
      Action   = ["ecs:DescribeServices"]
      Resource = ["${replace(var.cluster_arn, ":cluster/", ":service/")}/${var.service_name}"]
      }, {
      Sid       = "RankTheTasks"
      Effect    = "Allow"
      Action    = ["ecs:ListTasks"]
      Resource  = ["*"] # the action has no resource on Fargate
      Condition = { ArnEquals = { "ecs:cluster" = var.cluster_arn } }
    }]
  })
}

# This also claims the fleet's name. IAM refuses a second policy of the same name, where CloudWatch would
# let a second stage replace the first one's alarms, so all that reads or writes the series waits for it.
resource "aws_iam_policy" "task" {
  name        = local.name
  description = "Lets workers publish their metrics and protect their tasks from scale-in."
  tags        = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [local.publish_statement, {
      Sid      = "Protect"
      Effect   = "Allow"
      Action   = ["ecs:GetTaskProtection", "ecs:UpdateTaskProtection"]
      Resource = [local.cluster_tasks]
    }]
  })
}
