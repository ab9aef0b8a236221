variable "name_prefix" {
  description = "Put before the name of everything that the module makes. Changing it replaces CREMA, the watcher and their accounts."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex("^([a-z][a-z0-9-]{0,10})?$", var.name_prefix))
    error_message = "Set name_prefix to at most 11 lower-case letters, digits and hyphens, the first a letter, as in \"acme-\". It must fit in a service account's id."
  }
}

variable "labels" {
  description = "Labels for everything that takes them: CREMA, its parameter, the watcher, the alerts and the dashboard."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition = length(var.labels) <= 64 && alltrue([
      for key, value in var.labels :
      can(regex("^[\\p{Ll}\\p{Lo}][\\p{Ll}\\p{Lo}\\p{N}_-]{0,62}$", key)) && can(regex("^[\\p{Ll}\\p{Lo}\\p{N}_-]{0,63}$", value))
    ])
    error_message = "Give at most 64 labels. Google Cloud takes keys and values of up to 63 lower-case letters, digits, underscores and hyphens, and a key must begin with a letter."
  }
}

variable "notification_channels" {
  description = "The ids of the notification channels that the alerts go to. Give [] to tell nobody."
  type        = list(string)
  default     = null
}

variable "disabled_alerts" {
  description = "The alerts not to make, by key: above_need, below_need, no_signal, stalled or store_unreadable."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.disabled_alerts, local.alert_keys)) == 0
    error_message = "Put only these keys in disabled_alerts: ${join(", ", local.alert_keys)}."
  }
}

variable "dashboard" {
  description = "Create a dashboard for the fleet."
  type        = bool
  default     = false
  nullable    = false
}
