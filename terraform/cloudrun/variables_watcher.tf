variable "watcher" {
  description = <<-EOT
    Runs `scalesignal run` beside the fleet, so that the queue is reported with no worker running.
    source is any that the image has, and settings holds that source's SCALESIGNAL_* variables.
    secret_id is the Secret Manager secret with the store's URL, if the source needs one. Its latest version is read when the watcher starts.
    service_account takes the place of the account that the module would make, and is granted the same roles.
  EOT
  type = object({
    image           = string
    source          = string
    secret_id       = optional(string)
    settings        = optional(map(string), {})
    service_account = optional(object({ email = string }))
    network = optional(object({
      network    = string
      subnetwork = string
      tags       = optional(list(string))
    }))
  })
  default = null

  validation {
    condition     = var.watcher == null ? true : can(regex("^[a-z][a-z0-9-]*$", var.watcher.source))
    error_message = "Set watcher.source to a name that `scalesignal run --source` takes, in lower case, as in \"river\"."
  }

  validation {
    condition     = try(var.watcher.secret_id, null) == null ? true : can(regex("^projects/[^/]+/secrets/[^/]+$", var.watcher.secret_id))
    error_message = "Set watcher.secret_id to the secret's id, \"projects/PROJECT/secrets/NAME\", not its value or a version."
  }

  validation {
    condition = var.watcher == null ? true : !anytrue([
      for name in keys(var.watcher.settings) : can(regex("^SCALESIGNAL_(FLEET|INSTANCE|SLOTS|WATCHER|QUEUES|INTERVAL|DETAIL|SINK|SOURCE|STORE_URL|TARGET_WAIT|STARTUP|JOB_DURATION|HOLD|TARGET_UTILIZATION|MIN_INSTANCES|MAX_INSTANCES|PER_QUEUE|PLATFORM_HOLD|DRAINS|WATCHER_SIZES|GCM_.*)$", name))
    ])
    error_message = "Keep only the source's own variables, such as SCALESIGNAL_SQL_QUERY, in watcher.settings. The module sets the rest, and the store's URL belongs in the secret."
  }

  validation {
    condition     = var.watcher == null || var.target_wait_seconds == null ? true : var.watcher.source != "sqs" || lookup(var.watcher.settings, "SCALESIGNAL_SQS_DELETES", "") == "after-job"
    error_message = "A wait target on SQS needs workers that delete a message only after its job, which Celery does only with task_acks_late. If yours do, add SCALESIGNAL_SQS_DELETES = \"after-job\" to watcher.settings."
  }

  validation {
    condition     = try(var.watcher.service_account, null) == null ? true : can(regex(local.account_pattern, var.watcher.service_account.email))
    error_message = "Set watcher.service_account.email to an email address, as in \"watcher@PROJECT.iam.gserviceaccount.com\", with no prefix."
  }

  validation {
    condition     = try(var.watcher.service_account.email, null) != var.service_account
    error_message = "Give the watcher another account than the workers'. They would share one grant, and removing the watcher would stop the workers' metrics."
  }
}

variable "external_watcher" {
  description = "Says that you run a watcher of your own, which allows min_instances = 0. Give it the output watcher_environment, and roles/monitoring.metricWriter on the project."
  type        = bool
  default     = false
  nullable    = false

  validation {
    condition     = !var.external_watcher || var.watcher == null
    error_message = "Set either watcher, for the module to run one, or external_watcher, for one of your own."
  }
}
