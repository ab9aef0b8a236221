variable "alarm_actions" {
  description = "ARNs, such as SNS topics, to tell when an alert begins. Give [] to tell nobody."
  type        = list(string)
  default     = null
}

variable "ok_actions" {
  description = "ARNs to tell when an alert ends. CloudWatch also tells them once for each new alarm that finds nothing wrong."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "disabled_alerts" {
  description = "The alerts not to make: any of no_signal, store_unreadable, stalled, below_need, above_need and target_missed."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.disabled_alerts, ["no_signal", "store_unreadable", "stalled", "below_need", "above_need", "target_missed"])) == 0
    error_message = "Name only these in disabled_alerts: no_signal, store_unreadable, stalled, below_need, above_need and target_missed."
  }
}

variable "scheduled_min_instances" {
  description = "The highest minimum that a schedule of your own sets. The alert above_need allows for that many tasks at any hour."
  type        = number
  default     = 0
  nullable    = false

  validation {
    condition     = var.scheduled_min_instances >= 0 && var.scheduled_min_instances <= var.max_instances && var.scheduled_min_instances == floor(var.scheduled_min_instances)
    error_message = "Set scheduled_min_instances to a whole number from 0 to max_instances."
  }

  validation {
    condition     = var.scheduled_min_instances == 0 || !var.create_scalable_target
    error_message = "The next apply would take a scheduled minimum back from the module's target. Make a target of your own that ignores changes to min_capacity, and set create_scalable_target to false."
  }
}
