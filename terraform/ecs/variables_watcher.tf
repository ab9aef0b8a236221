variable "watcher" {
  description = <<-EOT
    Runs one Fargate task that reports the queue, also while no worker does.
    image: that of cmd/scalesignal, in ECR or a public registry, built for cpu_architecture.
    source, settings: a source of the command, and its own SCALESIGNAL_ variables, which are not secret.
    secret_arn: the Secrets Manager secret or SSM parameter that holds the store's URL, if the source has one.
    kms_key_arn: the secret's key, if it is your own.
    sqs_queue_arns: the queues whose messages the watcher may count.
    subnet_ids, security_group_ids: they must reach the store, the image, the secret, CloudWatch and its logs.
    assign_public_ip: for a public subnet without NAT.
    task_role, execution_role: roles of your own, which the module leaves alone. Give them the output watcher_policies.
  EOT
  type = object({
    image              = string
    source             = string
    secret_arn         = optional(string)
    settings           = optional(map(string), {})
    sqs_queue_arns     = optional(list(string), [])
    subnet_ids         = list(string)
    security_group_ids = list(string)
    assign_public_ip   = optional(bool, false)
    kms_key_arn        = optional(string)
    cpu_architecture   = optional(string, "X86_64")
    task_role          = optional(object({ arn = string }))
    execution_role     = optional(object({ arn = string }))
  })
  default = null

  validation {
    condition     = var.watcher == null ? true : can(regex("^[a-z][a-z0-9-]*$", var.watcher.source))
    error_message = "Set watcher.source to the name of one of the command's sources, in lower case, as in \"redis-list\"."
  }

  validation {
    condition     = var.watcher == null ? true : var.watcher.secret_arn == null || can(regex("^arn:[a-z-]+:(secretsmanager:[^:]+:\\d{12}:secret:|ssm:[^:]+:\\d{12}:parameter/)[^*?]+$", var.watcher.secret_arn))
    error_message = "Set watcher.secret_arn to the full ARN of a Secrets Manager secret or an SSM parameter, not to the URL itself."
  }

  validation {
    condition = var.watcher == null ? true : !anytrue([
      for name in keys(var.watcher.settings) : can(regex("^SCALESIGNAL_(FLEET|INSTANCE|SLOTS|WATCHER|QUEUES|INTERVAL|DETAIL|SINK|SOURCE|STORE_URL|CLOUDWATCH_.*|TARGET_WAIT|STARTUP|JOB_DURATION|HOLD|TARGET_UTILIZATION|MIN_INSTANCES|MAX_INSTANCES|PER_QUEUE|PLATFORM_HOLD|DRAINS|WATCHER_SIZES)$", name))
    ])
    error_message = "Keep only the source's own variables, such as SCALESIGNAL_SQL_QUERY, in watcher.settings. The module sets the rest, and the store's URL belongs in the secret."
  }

  validation {
    condition     = var.watcher == null || var.target_wait_seconds == null ? true : var.watcher.source != "sqs" || lookup(var.watcher.settings, "SCALESIGNAL_SQS_DELETES", "") == "after-job"
    error_message = "A wait target on SQS needs workers that delete a message only after its job, which Celery does only with task_acks_late. If yours do, add SCALESIGNAL_SQS_DELETES = \"after-job\" to watcher.settings."
  }

  validation {
    condition     = var.watcher == null ? true : alltrue([for arn in var.watcher.sqs_queue_arns : can(regex("^arn:[a-z-]+:sqs:[a-z0-9-]+:\\d{12}:[\\w-]+(\\.fifo)?$", arn))])
    error_message = "Set each of watcher.sqs_queue_arns to one queue's ARN, not its URL or a pattern, as in aws_sqs_queue.jobs.arn."
  }

  validation {
    condition     = var.watcher == null ? true : length(var.watcher.subnet_ids) > 0 && length(var.watcher.security_group_ids) > 0
    error_message = "Set watcher.subnet_ids and watcher.security_group_ids to ones that reach the store, CloudWatch and the image."
  }

  validation {
    condition     = var.watcher == null ? true : contains(["X86_64", "ARM64"], var.watcher.cpu_architecture)
    error_message = "Set watcher.cpu_architecture to X86_64 or ARM64, as the image was built."
  }

  validation {
    condition = var.watcher == null ? true : alltrue([
      for arn in concat(var.watcher.task_role[*].arn, var.watcher.execution_role[*].arn) : can(regex("^arn:[a-z-]+:iam::\\d{12}:role/.+$", arn))
    ])
    error_message = "Give watcher.task_role and watcher.execution_role a role's ARN, not its name, as in { arn = aws_iam_role.watcher.arn }."
  }
}

variable "external_watcher" {
  description = "A watcher of your own runs, so min_instances may be 0. Give it the outputs watcher_environment and watcher_policies.task."
  type        = bool
  default     = false
  nullable    = false

  validation {
    condition     = !var.external_watcher || var.watcher == null
    error_message = "Set either watcher, for the module to run one, or external_watcher, if you run your own."
  }
}
