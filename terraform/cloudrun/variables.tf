variable "fleet" {
  description = "Names the workers that this policy scales. Give each stage its own, as in \"orders-prod\"."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[!-~]([ -~]{0,198}[!-~])?$", var.fleet))
    error_message = "Set fleet to 1 to 200 printable ASCII characters with no space at either end, as in \"orders-prod\"."
  }
}

variable "queues" {
  description = "The queues that this fleet serves. Empty means every queue that the source lists."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for queue in var.queues : try(queue != "" && queue == trimspace(queue) && !strcontains(queue, ","), false)]) && length(distinct(var.queues)) == length(var.queues)
    error_message = "List each queue once, by a name that is not empty and has no comma and no space at either end."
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
  description = "How often each instance samples and pushes."
  type        = number
  default     = 10
  nullable    = false

  validation {
    condition     = contains([10, 15, 20, 30, 60], var.interval_seconds)
    error_message = "Set interval_seconds to 10, 15, 20, 30 or 60."
  }
}

variable "min_instances" {
  description = "The fewest instances. 0 needs watcher or external_watcher."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = var.min_instances >= 0 && floor(var.min_instances) == var.min_instances
    error_message = "Set min_instances to a whole number, 0 or more."
  }

  validation {
    condition     = var.min_instances > 0 || var.watcher != null || var.external_watcher
    error_message = "Set watcher or external_watcher, or raise min_instances to 1: with no instance and no watcher, nothing reports the queue and the fleet never wakes."
  }
}

variable "max_instances" {
  description = "The most instances."
  type        = number
  default     = 100
  nullable    = false

  validation {
    condition     = var.max_instances >= max(1, var.min_instances) && floor(var.max_instances) == var.max_instances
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
  description = "Also push the metrics marked detail. The cloud bills for each."
  type        = bool
  default     = false
  nullable    = false
}
