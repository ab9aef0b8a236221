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

  target_wait_seconds = 140

  alarm_actions = []
}

run "follows_the_size_alone" {
  variables {
    max_instances = 6
    min_instances = 0
    job_seconds   = 0.2
    per_queue     = { mail = { slots = 4 } }
    alarm_actions = ["arn:aws:sns:eu-west-1:123456789012:oncall"]
    watcher       = { image = "w", source = "river", secret_arn = "arn:aws:ssm:eu-west-1:123456789012:parameter/db", subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  assert {
    condition = output.environment == tomap({
      AWS_REGION                       = "eu-west-1"
      SCALESIGNAL_CLOUDWATCH_NAMESPACE = "ScaleSignal"
      SCALESIGNAL_DETAIL               = "false"
      SCALESIGNAL_FLEET                = "orders-prod"
      SCALESIGNAL_INTERVAL             = "10s"
      SCALESIGNAL_JOB_DURATION         = "0.2"
      SCALESIGNAL_MAX_INSTANCES        = "6"
      SCALESIGNAL_PER_QUEUE            = "{\"mail\":{\"slots\":4}}"
      SCALESIGNAL_MIN_INSTANCES        = "0"
      SCALESIGNAL_STARTUP              = "60"
      SCALESIGNAL_WATCHER_SIZES        = "true"
      SCALESIGNAL_TARGET_WAIT          = "140"
    })
    error_message = "The environment is wrong."
  }
  assert {
    condition = tomap({ for e in jsondecode(aws_ecs_task_definition.watcher[0].container_definitions)[0].environment : e.name => e.value }) == tomap(merge(
      output.environment, { SCALESIGNAL_SINK = "cloudwatch", SCALESIGNAL_SOURCE = "river" }
    ))
    error_message = "The watcher must size the fleet as a worker does."
  }
  assert {
    condition     = keys(output.alerts) == ["above_need", "below_need", "no_signal", "stalled", "store_unreadable", "target_missed"]
    error_message = "The alerts have the same keys under both policies."
  }
  assert {
    condition     = keys(output.scaling_alarms) == keys(aws_cloudwatch_metric_alarm.band) && keys(output.scaling_policies) == keys(aws_appautoscaling_policy.band)
    error_message = "The outputs must name every band."
  }
  assert {
    condition     = length(aws_appautoscaling_policy.tracking) + length(aws_appautoscaling_policy.step) + length(aws_cloudwatch_metric_alarm.step) == 0
    error_message = "The Demand policy would fight the size."
  }
  assert {
    condition     = length(aws_appautoscaling_policy.band) > 1 && alltrue([for policy in aws_appautoscaling_policy.band : policy.resource_id == "service/main/worker"])
    error_message = "Every band's policy must attach to the service."
  }
  assert {
    condition     = alltrue([for band in aws_cloudwatch_metric_alarm.band : !contains(band.alarm_actions, var.alarm_actions[0]) && band.ok_actions == null])
    error_message = "A band must page nobody."
  }
  assert {
    condition     = alltrue([for alert in aws_cloudwatch_metric_alarm.alert : alert.alarm_actions == toset(var.alarm_actions) && length(alert.ok_actions) == 0])
    error_message = "Every alert must notify when it begins, and a first apply must send no all-clear."
  }
}

run "the_limits_themselves" {
  command = plan
  variables {
    max_instances       = 1
    target_wait_seconds = 86400
    startup_seconds     = 3600
    job_seconds         = 0.001
    hold_seconds        = 1
    per_queue           = { for i in range(50) : "queue-${i}" => { target_wait_seconds = 3620, slots = 1 } }
  }
}

run "warns_of_a_shared_service_and_a_short_target" {
  command = plan
  variables {
    max_instances          = 1
    create_scalable_target = false
    target_wait_seconds    = 79
  }
  expect_failures = [check.one_follower, check.target_wait_allows_a_start]
}

run "warns_of_one_queues_short_target" {
  command = plan
  variables {
    max_instances = 1
    per_queue     = { mail = { target_wait_seconds = 30 } }
  }
  expect_failures = [check.target_wait_allows_a_start]
}

run "too_small" {
  command = plan
  variables {
    target_wait_seconds = 0.5
    startup_seconds     = 0
    job_seconds         = 0
    hold_seconds        = 0
  }
  expect_failures = [var.target_wait_seconds, var.startup_seconds, var.job_seconds, var.hold_seconds]
}

run "too_large" {
  command = plan
  variables {
    target_wait_seconds = 86401
    startup_seconds     = 3601
    job_seconds         = 86401
    hold_seconds        = 86401
  }
  expect_failures = [var.target_wait_seconds, var.startup_seconds, var.job_seconds, var.hold_seconds]
}

run "per_queue_without_a_target" {
  command = plan
  variables {
    target_wait_seconds = null
    policy              = "demand"
    per_queue           = { mail = { slots = 4 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_of_another_fleet" {
  command = plan
  variables {
    queues    = ["sms"]
    per_queue = { mail = { slots = 4 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_with_half_a_slot" {
  command = plan
  variables {
    per_queue = { mail = { slots = 1.5 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_with_too_long_a_target" {
  command = plan
  variables {
    per_queue = { mail = { target_wait_seconds = 86401 } }
  }
  expect_failures = [var.per_queue]
}

run "per_queue_of_too_many" {
  command = plan
  variables {
    per_queue = { for i in range(51) : "queue-${i}" => { slots = 1 } }
  }
  expect_failures = [var.per_queue]
}

run "a_watcher_with_its_own_sizing" {
  command = plan
  variables {
    watcher = {
      image              = "w"
      source             = "river"
      secret_arn         = "arn:aws:ssm:eu-west-1:123456789012:parameter/db"
      settings           = { SCALESIGNAL_JOB_DURATION = "5" }
      subnet_ids         = ["subnet-1"]
      security_group_ids = ["sg-1"]
    }
  }
  expect_failures = [var.watcher]
}

run "workers_size_by_the_target_alone" {
  variables {
    max_instances = 2
  }
  assert {
    condition     = length(setintersection(keys(output.environment), ["SCALESIGNAL_SLOTS", "SCALESIGNAL_HOLD", "SCALESIGNAL_TARGET_UTILIZATION", "SCALESIGNAL_WATCHER_SIZES"])) == 0
    error_message = "The module must assume nothing, and without a watcher the workers size."
  }
}

run "a_watcher_of_their_own_sizes_alone" {
  variables {
    max_instances      = 2
    external_watcher   = true
    slots_per_instance = 5
  }
  assert {
    condition     = output.environment.SCALESIGNAL_WATCHER_SIZES == "true" && output.watcher_environment.SCALESIGNAL_SLOTS == "5"
    error_message = "The workers must leave the size to the watcher, which needs their slots."
  }
}

run "workers_that_drain" {
  command = plan
  variables {
    drains = true
  }

  assert {
    condition     = output.environment.SCALESIGNAL_DRAINS == "true" && output.watcher_environment.SCALESIGNAL_DRAINS == "true"
    error_message = "The sizer must be told that shrinking loses no work."
  }
  assert {
    condition = { for statement in jsondecode(output.drain_policy).Statement : join(" ", statement.Action) => trimprefix(one(statement.Resource), split("cluster/", var.cluster_arn)[0]) } == {
      "ecs:UpdateTaskProtection ecs:DescribeTasks" = "task/main/*"
      "ecs:DescribeServices"                       = "service/main/worker"
      "ecs:ListTasks"                              = "*"
    } && jsondecode(output.drain_policy).Statement[2].Condition.ArnEquals["ecs:cluster"] == var.cluster_arn
    error_message = "The policy must allow the four calls of exec, within this cluster, and no more."
  }
}

run "misspelt_key_in_per_queue" {
  command = plan
  variables {
    per_queue = { mail = { slots = 4, target_wait = 300 } }
  }
  expect_failures = [var.per_queue]
}

run "source_that_needs_queues" {
  command = plan
  variables {
    watcher = { image = "w", source = "bullmq", subnet_ids = ["subnet-1"], security_group_ids = ["sg-1"] }
  }
  expect_failures = [var.queues]
}

run "alerts_that_go_to_nobody" {
  command = plan
  variables {
    alarm_actions = null
  }
  expect_failures = [check.alerts_reach_someone]
}
