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

  validation {
    condition     = var.max_instances <= 300
    error_message = "Set max_instances to 300 or less: azurerm_container_app takes no more replicas."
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

variable "dashboard" {
  description = "Create a dashboard for the fleet."
  type        = bool
  default     = false
  nullable    = false
}

variable "resource_group_name" {
  description = "The resource group for the workspace, the collection rule, the alerts and the watcher."
  type        = string
  nullable    = false
}

variable "location" {
  description = "The region for those resources, as in \"westeurope\". In Azure Government and Azure China the scale rule must ask the watcher."
  type        = string
  nullable    = false

  validation {
    condition     = !can(regex("(?i)^us ?(sec|nat)", var.location))
    error_message = "Set location to a region of the public cloud, Azure Government or Azure China. The workers cannot sign in to an air-gapped cloud."
  }
}

variable "worker_identity" {
  description = "The user-assigned identity that the workers run as. It may then publish rows. A system-assigned one would not exist before the app."
  type = object({
    client_id    = string
    principal_id = string
  })
  nullable = false
}

variable "scaler" {
  description = "The service principal that runs the query. Give all four: principal_id is its object id, and secret_name is the app's secret that holds its password. With a wait target and a watcher, null makes the scale rule ask the watcher."
  type = object({
    principal_id = string
    tenant_id    = optional(string)
    client_id    = optional(string)
    secret_name  = optional(string)
  })
  default = null

  validation {
    condition     = var.scaler != null || (var.target_wait_seconds != null && var.watcher != null)
    error_message = "Set scaler, for a rule that queries Log Analytics. Or set target_wait_seconds, watcher and size_token, for a rule that asks the watcher."
  }

  validation {
    condition     = var.scaler == null ? true : alltrue([for field in [var.scaler.tenant_id, var.scaler.client_id, var.scaler.secret_name] : field != null])
    error_message = "Give scaler the tenant_id, client_id and secret_name of a service principal: the query cannot sign in with a managed identity. To need no password, leave out scaler and set target_wait_seconds, watcher and size_token."
  }

  validation {
    condition     = var.scaler == null ? true : var.scaler.secret_name == null || can(regex("^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$", var.scaler.secret_name))
    error_message = "Set scaler.secret_name to the name of a secret of the app, as in \"scaler-password\", not to the password."
  }

  validation {
    condition     = var.scaler == null ? true : var.scaler.principal_id != var.scaler.client_id
    error_message = "Set scaler.principal_id to the service principal's object id, which `az ad sp show --id CLIENT_ID --query id` prints, not to its client id."
  }

  # KEDA's setting "cloud" moves the query, but not the sign-in.
  validation {
    condition     = var.scaler == null || !can(regex("(?i)^(china|us ?gov|us ?dod)", var.location))
    error_message = "In Azure Government and Azure China, leave out scaler and set target_wait_seconds, watcher and size_token, so that the rule asks the watcher. KEDA's Log Analytics scaler signs in to the public cloud."
  }
}

variable "action_group_ids" {
  description = "The action groups that the alerts go to. Give [] to tell nobody."
  type        = list(string)
  default     = null
}

variable "disabled_alerts" {
  description = "The alerts not to make, by key."
  type        = set(string)
  default     = []
  nullable    = false

  validation {
    condition     = length(setsubtract(var.disabled_alerts, ["no_signal", "store_unreadable", "stalled", "below_need", "above_need", "target_missed"])) == 0
    error_message = "Give disabled_alerts only these keys: no_signal, store_unreadable, stalled, below_need, above_need and target_missed."
  }
}

variable "log_retention_days" {
  description = "How long the workspace keeps the fleet's rows."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = var.log_retention_days >= 30 && var.log_retention_days <= 730 && floor(var.log_retention_days) == var.log_retention_days
    error_message = "Set log_retention_days to a whole number from 30 to 730, which is what a workspace takes."
  }
}

variable "name_prefix" {
  description = "Put before the name of every resource, as in \"shop-\". Changing it replaces them all, the workspace and its rows too."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex("^([a-z][a-z0-9-]{0,12})?$", var.name_prefix)) && !strcontains(var.name_prefix, "--")
    error_message = "Set name_prefix to at most 13 lower-case letters, digits and single hyphens, beginning with a letter, as in \"shop-\". It must fit in the name of a container app."
  }
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}
