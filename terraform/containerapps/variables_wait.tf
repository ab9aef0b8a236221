variable "target_wait_seconds" {
  description = "How long a job may wait. The fleet then follows the size that the workers or the watcher publish, which is the Wait policy."
  type        = number
  default     = null

  validation {
    condition     = var.target_wait_seconds == null ? true : var.target_wait_seconds >= 1 && var.target_wait_seconds <= 86400
    error_message = "Set target_wait_seconds from 1 to 86400 (24 hours)."
  }
}

variable "policy" {
  description = "Set to \"demand\", in place of target_wait_seconds, for the Demand policy: a slot for every job, queued or running."
  type        = string
  default     = null

  validation {
    condition     = var.target_wait_seconds == null ? var.policy == "demand" : var.policy == null
    error_message = <<-EOT
      Give the module exactly one of these two lines:

        target_wait_seconds = 140
        policy              = "demand"

      The first keeps the smallest fleet that starts each job within so many seconds. The second keeps a slot for every job, and can cost many times as much. It is for Go workers whose store cannot count running jobs.
    EOT
  }
}

variable "startup_seconds" {
  description = "With a wait target: the time from asking for an instance to its first job."
  type        = number
  default     = 60
  nullable    = false

  validation {
    condition     = var.startup_seconds >= 1 && var.startup_seconds <= 3600
    error_message = "Set startup_seconds from 1 to 3600."
  }
}

variable "job_seconds" {
  description = "With a wait target: the length of a typical job, used while none is measured."
  type        = number
  default     = null

  validation {
    condition     = var.job_seconds == null ? true : var.job_seconds >= 0.001 && var.job_seconds <= 86400
    error_message = "Set job_seconds from 0.001 to 86400, or to null."
  }
}

variable "hold_seconds" {
  description = "With a wait target: the least time for which a size is kept before the fleet shrinks. The default weighs the saving against the work that would be lost."
  type        = number
  default     = null

  validation {
    condition     = var.hold_seconds == null ? true : var.hold_seconds >= 1 && var.hold_seconds <= 86400
    error_message = "Set hold_seconds from 1 to 86400 (24 hours)."
  }
}

variable "per_queue" {
  description = "With a wait target: by queue, a target_wait_seconds of its own, and the slots that each instance keeps for it alone."
  # Not an object, from which Terraform would drop a misspelt key in silence.
  type     = map(map(number))
  default  = {}
  nullable = false

  validation {
    condition     = alltrue([for queue in var.per_queue : try(length(setsubtract(keys(queue), ["target_wait_seconds", "slots"])) == 0, true)])
    error_message = "Use only the keys target_wait_seconds and slots for a queue in per_queue."
  }

  validation {
    condition     = length(var.per_queue) == 0 || var.policy == null
    error_message = "Leave out per_queue, or set target_wait_seconds in place of policy: only the Wait policy reads it."
  }

  validation {
    condition     = length(var.per_queue) <= 50
    error_message = "Give per_queue at most 50 queues."
  }

  validation {
    condition     = alltrue([for name, queue in var.per_queue : name != "" && queue != null && (length(var.queues) == 0 || contains(var.queues, name))])
    error_message = "Give each entry of per_queue a queue's name and an object. If queues is set, the name must be one of them."
  }

  validation {
    condition     = alltrue([for queue in var.per_queue : try(queue.target_wait_seconds >= 1 && queue.target_wait_seconds <= 86400, true)])
    error_message = "Set each target_wait_seconds in per_queue from 1 to 86400, or leave it out."
  }

  validation {
    condition     = alltrue([for queue in var.per_queue : try(queue.slots >= 1 && floor(queue.slots) == queue.slots, true)])
    error_message = "Set each slots in per_queue to a whole number, 1 or more, or leave it out."
  }
}

variable "app_id" {
  description = "With a wait target: the id of your app, for alerts that compare its replicas with the size. Write coalesce(azurerm_container_app.NAME.id), which tells the plan of a new app that the id will not be null."
  type        = string
  default     = null

  validation {
    condition     = var.app_id == null || can(regex("(?i)^/subscriptions/[^/]+/resourceGroups/[^/]+/providers/Microsoft\\.App/containerApps/[^/]+$", var.app_id))
    error_message = "Set app_id to the app's resource id, \"/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.App/containerApps/NAME\", not its name or a client id."
  }
}
