mock_provider "aws" {
  # The provider refuses a random string where it expects an ARN.
  mock_resource "aws_appautoscaling_policy" {
    defaults = { arn = "arn:aws:autoscaling:eu-west-1:123456789012:scalingPolicy:1:resource/ecs/service/main/worker:policyName/step" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::123456789012:role/watcher" }
  }
  mock_resource "aws_cloudwatch_log_group" {
    defaults = { arn = "arn:aws:logs:eu-west-1:123456789012:log-group:watcher" }
  }
}

variables {
  fleet        = "orders-prod"
  cluster_arn  = "arn:aws:ecs:eu-west-1:123456789012:cluster/main"
  service_name = "worker"
  policy       = "demand"

  alarm_actions = []
}

run "defaults" {
  assert {
    condition = output.environment == tomap({
      AWS_REGION                       = "eu-west-1"
      SCALESIGNAL_CLOUDWATCH_NAMESPACE = "ScaleSignal"
      SCALESIGNAL_DETAIL               = "false"
      SCALESIGNAL_FLEET                = "orders-prod"
      SCALESIGNAL_INTERVAL             = "10s"
      SCALESIGNAL_SLOTS                = "8"
    })
    error_message = "The environment is wrong."
  }
  assert {
    condition     = [for t in aws_appautoscaling_target.this : "${t.resource_id} ${t.min_capacity} ${t.max_capacity}"] == ["service/main/worker 1 100"]
    error_message = "The scalable target is wrong."
  }
  assert {
    condition     = aws_cloudwatch_metric_alarm.step[0].alarm_actions == toset([aws_appautoscaling_policy.step[0].arn])
    error_message = "The step alarm must fire the step policy."
  }
  assert {
    condition = jsondecode(aws_iam_policy.task.policy).Statement == [
      {
        Sid       = "Publish", Effect = "Allow", Action = ["cloudwatch:PutMetricData"], Resource = ["*"]
        Condition = { StringEquals = { "cloudwatch:namespace" = "ScaleSignal" } }
      },
      {
        Sid      = "Protect", Effect = "Allow", Action = ["ecs:GetTaskProtection", "ecs:UpdateTaskProtection"]
        Resource = ["arn:aws:ecs:eu-west-1:123456789012:task/main/*"]
      },
    ]
    error_message = "Workers may publish to one namespace, protect one cluster's tasks, and nothing else."
  }
  assert {
    condition     = length(aws_ecs_service.watcher) + length(aws_iam_role.watcher) + length(aws_cloudwatch_dashboard.this) == 0
    error_message = "The watcher and the dashboard are optional."
  }
  assert {
    condition     = length(aws_appautoscaling_policy.band) + length(aws_cloudwatch_metric_alarm.band) == 0
    error_message = "Nothing follows a size without a wait target."
  }
}

run "existing_target" {
  variables {
    create_scalable_target = false
    alarm_actions          = ["arn:aws:sns:eu-west-1:123456789012:oncall"]
    ok_actions             = ["arn:aws:sns:eu-west-1:123456789012:chat"]
    disabled_alerts        = ["above_need", "no_signal"]
  }
  assert {
    condition     = length(aws_appautoscaling_target.this) == 0
    error_message = "A second target would replace the first one's bounds."
  }
  assert {
    condition     = aws_appautoscaling_policy.tracking[0].resource_id == "service/main/worker" && aws_appautoscaling_policy.step[0].resource_id == "service/main/worker"
    error_message = "Both policies must attach to the service."
  }
  assert {
    condition     = alltrue([for alert in aws_cloudwatch_metric_alarm.alert : alert.alarm_actions == toset(var.alarm_actions) && alert.ok_actions == toset(var.ok_actions)])
    error_message = "Every alert must notify."
  }
  assert {
    condition = output.alerts == {
      below_need       = aws_cloudwatch_metric_alarm.alert["below-demand"].arn
      stalled          = aws_cloudwatch_metric_alarm.alert["stalled"].arn
      store_unreadable = aws_cloudwatch_metric_alarm.alert["store-unreadable"].arn
    } && length(aws_cloudwatch_metric_alarm.alert) == 3
    error_message = "Only the alerts that are not disabled exist, and the output has them by key."
  }
  assert {
    condition     = output.scaling_alarms == { step = aws_cloudwatch_metric_alarm.step[0].arn } && keys(output.scaling_policies) == ["step", "tracking"] && output.dashboard == null
    error_message = "The outputs must name what the module made."
  }
  assert {
    condition     = !contains(aws_cloudwatch_metric_alarm.step[0].alarm_actions, var.alarm_actions[0])
    error_message = "The step alarm must page nobody."
  }
}

run "watcher_from_ecr_and_secrets_manager" {
  variables {
    fleet         = "a fleet whose name is far longer than IAM allows in the name of a role"
    min_instances = 0
    queues        = ["mail", "sms"]
    watcher = {
      image              = "210987654321.dkr.ecr.us-east-2.amazonaws.com/tools/scalesignal:1"
      source             = "river"
      secret_arn         = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf:url::"
      settings           = { SCALESIGNAL_RIVER_SCHEMA = "jobs" }
      subnet_ids         = ["subnet-1"]
      security_group_ids = ["sg-1"]
    }
  }
  assert {
    condition = { for e in jsondecode(aws_ecs_task_definition.watcher[0].container_definitions)[0].environment : e.name => e.value } == {
      AWS_REGION                       = "eu-west-1"
      SCALESIGNAL_CLOUDWATCH_NAMESPACE = "ScaleSignal"
      SCALESIGNAL_DETAIL               = "false"
      SCALESIGNAL_FLEET                = var.fleet
      SCALESIGNAL_INTERVAL             = "10s"
      SCALESIGNAL_QUEUES               = "mail,sms"
      SCALESIGNAL_RIVER_SCHEMA         = "jobs"
      SCALESIGNAL_SINK                 = "cloudwatch"
      SCALESIGNAL_SOURCE               = "river"
    }
    error_message = "The watcher's environment is wrong."
  }
  assert {
    condition     = jsondecode(aws_ecs_task_definition.watcher[0].container_definitions)[0].secrets == [{ name = "SCALESIGNAL_STORE_URL", valueFrom = var.watcher.secret_arn }]
    error_message = "The store's URL must come from the secret."
  }
  assert {
    condition = { for s in jsondecode(aws_iam_role_policy.watcher_execution[0].policy).Statement : s.Action[0] => one(s.Resource) } == {
      "logs:CreateLogStream"            = "arn:aws:logs:eu-west-1:123456789012:log-group:watcher:*"
      "secretsmanager:GetSecretValue"   = "arn:aws:secretsmanager:eu-west-1:123456789012:secret:db-AbCdEf"
      "ecr:BatchCheckLayerAvailability" = "arn:aws:ecr:us-east-2:210987654321:repository/tools/scalesignal"
      "ecr:GetAuthorizationToken"       = "*"
    }
    error_message = "Starting the watcher takes one log group, one secret and one repository."
  }
  assert {
    condition     = flatten(jsondecode(aws_iam_role_policy.watcher[0].policy).Statement[*].Action) == ["cloudwatch:PutMetricData"]
    error_message = "The watcher only publishes."
  }
}

run "watcher_from_elsewhere_and_parameter_store" {
  variables {
    watcher = {
      image              = "registry.example/scalesignal:1"
      source             = "asynq"
      secret_arn         = "arn:aws:ssm:eu-west-1:123456789012:parameter/redis/url"
      kms_key_arn        = "arn:aws:kms:eu-west-1:123456789012:key/1"
      subnet_ids         = ["subnet-1"]
      security_group_ids = ["sg-1"]
    }
  }
  assert {
    condition = { for s in jsondecode(aws_iam_role_policy.watcher_execution[0].policy).Statement : s.Action[0] => one(s.Resource) } == {
      "logs:CreateLogStream" = "arn:aws:logs:eu-west-1:123456789012:log-group:watcher:*"
      "ssm:GetParameters"    = var.watcher.secret_arn
      "kms:Decrypt"          = var.watcher.kms_key_arn
    }
    error_message = "Starting the watcher takes one log group, one parameter and its key."
  }
}

run "watcher_of_sqs_without_a_secret" {
  variables {
    watcher = {
      image              = "registry.example/scalesignal:1"
      source             = "sqs"
      settings           = { SCALESIGNAL_SQS_QUEUE_URLS = "https://sqs.example/123456789012/mail,https://sqs.example/123456789012/orders.fifo" }
      sqs_queue_arns     = ["arn:aws:sqs:eu-west-1:123456789012:mail", "arn:aws:sqs:eu-west-1:123456789012:orders.fifo"]
      subnet_ids         = ["subnet-1"]
      security_group_ids = ["sg-1"]
    }
  }
  assert {
    condition = slice(jsondecode(aws_iam_role_policy.watcher[0].policy).Statement, 1, 2) == [{
      Sid      = "CountMessages", Effect = "Allow", Action = ["sqs:GetQueueAttributes"]
      Resource = ["arn:aws:sqs:eu-west-1:123456789012:mail", "arn:aws:sqs:eu-west-1:123456789012:orders.fifo"]
    }] && length(jsondecode(aws_iam_role_policy.watcher[0].policy).Statement) == 2
    error_message = "Beside publishing, the watcher may only count these queues' messages."
  }
  assert {
    condition     = length(try(jsondecode(aws_ecs_task_definition.watcher[0].container_definitions)[0].secrets, [])) == 0
    error_message = "There is no secret to give the container."
  }
  assert {
    condition     = flatten(jsondecode(aws_iam_role_policy.watcher_execution[0].policy).Statement[*].Action) == ["logs:CreateLogStream", "logs:PutLogEvents"]
    error_message = "Starting the watcher takes only its log group."
  }
  assert {
    condition     = output.watcher_identity == aws_iam_role.watcher[0].arn
    error_message = "The watcher's identity is its task role."
  }
}

run "watcher_of_sqs_by_name" {
  variables {
    queues  = ["mail"]
    watcher = { image = "w", source = "sqs", sqs_queue_arns = ["arn:aws:sqs:eu-west-1:123456789012:mail"], subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  assert {
    condition     = jsondecode(aws_iam_role_policy.watcher[0].policy).Statement[1].Action == ["sqs:GetQueueAttributes", "sqs:GetQueueUrl"]
    error_message = "Without the queues' URLs, the watcher must look them up."
  }
}

run "external_watcher" {
  command = plan
  variables {
    min_instances    = 0
    external_watcher = true
  }
  assert {
    condition     = length(aws_ecs_service.watcher) + length(aws_iam_role.watcher) == 0 && output.watcher_identity == null
    error_message = "The module must run no watcher."
  }
  assert {
    condition     = length(aws_cloudwatch_metric_alarm.wake) == 1
    error_message = "An abandoned job must wake the fleet, whoever runs the watcher."
  }
  assert {
    condition     = output.watcher_environment == tomap(merge({ for name, value in output.environment : name => value if name != "SCALESIGNAL_SLOTS" }, { SCALESIGNAL_SINK = "cloudwatch" }))
    error_message = "The watcher needs the workers' variables, but for their slots, and the sink."
  }
  assert {
    condition     = flatten(jsondecode(output.watcher_policies.task).Statement[*].Action) == ["cloudwatch:PutMetricData"]
    error_message = "The watcher only publishes."
  }
}

run "two_watchers" {
  command = plan
  variables {
    queues           = ["mail"]
    external_watcher = true
    watcher          = { image = "w", source = "sqs", subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  expect_failures = [var.external_watcher]
}

run "wait_target_on_sqs_without_saying_when_it_deletes" {
  command = plan
  variables {
    queues              = ["mail"]
    policy              = null
    target_wait_seconds = 140
    watcher             = { image = "w", source = "sqs", subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  expect_failures = [var.watcher]
}

run "url_in_place_of_a_queues_arn" {
  command = plan
  variables {
    queues  = ["mail"]
    watcher = { image = "w", source = "sqs", sqs_queue_arns = ["https://sqs.example/123456789012/mail"], subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  expect_failures = [var.watcher]
}

run "bad_inputs" {
  command = plan
  variables {
    fleet              = "orders "
    cluster_arn        = "main"
    service_name       = "arn:aws:ecs:eu-west-1:123456789012:service/main/worker"
    queues             = ["mail,sms"]
    slots_per_instance = 1.5
    interval_seconds   = 45
    min_instances      = 0
    target_utilization = 70
    namespace          = "AWS/ECS"

    name_prefix          = "twenty-five-characters-1-"
    permissions_boundary = "boundary"
    log_retention_days   = 45
    disabled_alerts      = ["silent"]
  }
  expect_failures = [
    var.fleet, var.cluster_arn, var.service_name, var.queues, var.slots_per_instance, var.interval_seconds,
    var.min_instances, var.target_utilization, var.namespace, var.name_prefix, var.permissions_boundary, var.log_retention_days,
    var.disabled_alerts,
  ]
}

run "bounds_out_of_order" {
  command = plan
  variables {
    min_instances = 5
    max_instances = 4
  }
  expect_failures = [var.max_instances]
}

run "schedule_on_the_modules_target" {
  command = plan
  variables {
    scheduled_min_instances = 5
  }
  expect_failures = [var.scheduled_min_instances]
}

run "url_in_place_of_a_secret" {
  command = plan
  variables {
    watcher = { image = "w", source = "river", secret_arn = "postgres://db/jobs", subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  expect_failures = [var.watcher]
}

run "settings_that_would_split_the_fleet" {
  command = plan
  variables {
    watcher = {
      image              = "w"
      source             = "river"
      secret_arn         = "arn:aws:ssm:eu-west-1:123456789012:parameter/db"
      settings           = { SCALESIGNAL_QUEUES = "mail" }
      subnet_ids         = ["subnet-1"]
      security_group_ids = ["sg-1"]
    }
  }
  expect_failures = [var.watcher]
}

run "ditto_mark_on_a_dashboard" {
  command = plan
  variables {
    fleet     = "."
    dashboard = true
  }
  expect_failures = [aws_cloudwatch_dashboard.this]
}

run "neither_policy" {
  command = plan
  variables {
    policy = null
  }
  expect_failures = [var.policy]
}

run "both_policies" {
  command = plan
  variables {
    target_wait_seconds = 140
  }
  expect_failures = [var.policy]
}

run "a_policy_of_another_name" {
  command = plan
  variables {
    policy = "wait"
  }
  expect_failures = [var.policy]
}
