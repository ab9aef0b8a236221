variable "fleet" {
  description = "Names the workers that this policy scales. Each stage needs its own, as in orders-prod."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[!-~]([ -~]{0,198}[!-~])?$", var.fleet))
    error_message = "Set fleet to 1 to 200 printable ASCII characters with no space at either end, as in \"orders-prod\"."
  }
}

variable "cluster_arn" {
  description = "The ARN of the ECS cluster that runs the workers."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^arn:[a-z-]+:ecs:[a-z0-9-]+:\\d{12}:cluster/[\\w-]+$", var.cluster_arn))
    error_message = "Set cluster_arn to the cluster's ARN, not its name, as in aws_ecs_cluster.main.arn."
  }
}

variable "service_name" {
  description = "The name of the workers' ECS service, which should ignore changes to desired_count."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[\\w-]{1,255}$", var.service_name))
    error_message = "Set service_name to the service's name, not its ARN or id, as in aws_ecs_service.worker.name."
  }
}

variable "service_id" {
  description = "The service's id, as in aws_ecs_service.worker.id. With it, the apply that replaces the service also restores its scaling."
  type        = string
  default     = null
}

variable "queues" {
  description = "The queues that this fleet serves. Empty means all."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(distinct(var.queues)) == length(var.queues) && alltrue([for queue in var.queues : try(queue != "" && queue == trimspace(queue) && !strcontains(queue, ","), false)])
    error_message = "List each of queues once, by a name that is not empty and has no comma and no space at either end."
  }

  validation {
    condition = var.watcher == null || length(var.queues) > 0 ? true : (
      !contains(["bullmq", "rabbitmq", "redis-list", "redis-stream", "sqs"], var.watcher.source) || contains(keys(var.watcher.settings), "SCALESIGNAL_SQS_QUEUE_URLS")
    )
    error_message = "Set queues. The watcher's source cannot list its store's queues, so it would not start."
  }
}

variable "slots_per_instance" {
  description = "How many jobs one instance runs at once. The Wait policy takes it as a first guess, and needs none. The Demand policy's default is 8."
  type        = number
  default     = null

  validation {
    condition     = var.slots_per_instance == null ? true : var.slots_per_instance >= 1 && floor(var.slots_per_instance) == var.slots_per_instance
    error_message = "Set slots_per_instance to a whole number, 1 or more."
  }
}

variable "interval_seconds" {
  description = "How often each process samples."
  type        = number
  default     = 10
  nullable    = false

  validation {
    condition     = contains([10, 15, 20, 30, 60], var.interval_seconds)
    error_message = "Set interval_seconds to 10, 15, 20, 30 or 60."
  }
}

variable "min_instances" {
  description = "The fewest tasks. 0 needs watcher or external_watcher."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = var.min_instances >= 0 && var.min_instances == floor(var.min_instances)
    error_message = "Set min_instances to a whole number, 0 or more."
  }

  validation {
    condition     = var.min_instances != 0 || var.watcher != null || var.external_watcher
    error_message = "With no instances, nothing would report a queued job. Set watcher or external_watcher, or raise min_instances to 1."
  }
}

variable "max_instances" {
  description = "The most tasks."
  type        = number
  default     = 100
  nullable    = false

  validation {
    condition     = var.max_instances >= max(var.min_instances, 1) && var.max_instances == floor(var.max_instances)
    error_message = "Set max_instances to a whole number that is at least 1 and at least min_instances."
  }
}

variable "target_utilization" {
  description = "The greatest share of the slots that a steady load may fill. The Wait policy's default is whatever meets the target, and the Demand policy's is 0.7."
  type        = number
  default     = null

  validation {
    condition     = var.target_utilization == null ? true : var.target_utilization > 0 && var.target_utilization <= 1
    error_message = "Set target_utilization to a fraction above 0 and at most 1: 0.7, not 70."
  }
}

variable "detail" {
  description = "Also push the metrics by queue, and the histograms. CloudWatch bills each series."
  type        = bool
  default     = false
  nullable    = false
}

variable "dashboard" {
  description = "Create a CloudWatch dashboard."
  type        = bool
  default     = false
  nullable    = false
}

variable "namespace" {
  description = "The CloudWatch namespace. IAM cannot narrow publishing further, so give one to each stage that must not be able to write another's metrics."
  type        = string
  default     = "ScaleSignal"
  nullable    = false

  validation {
    condition     = can(regex("^[\\w./#-][\\w./#:-]{0,254}$", var.namespace)) && !startswith(var.namespace, "AWS/")
    error_message = "Set namespace to 1 to 255 letters, digits and . - _ / # : that begin with neither \":\" nor \"AWS/\"."
  }
}

variable "create_scalable_target" {
  description = "Set to false if the service has a scalable target already, as when it has a schedule or another pool scales it too. Repeat that target's bounds in min_instances and max_instances."
  type        = bool
  default     = true
  nullable    = false
}

variable "drains" {
  description = "Says that the workers finish their jobs before ECS stops them, under `scalesignal exec` or ecsprotect. The fleet then shrinks sooner, since that loses no work, and the alert above_need allows for a drain."
  type        = bool
  default     = false
  nullable    = false
}
