variable "watcher" {
  description = <<-EOT
    Runs `scalesignal run` beside the fleet, so that the queue is reported with no worker running.
    source is the command's --source, and settings holds that source's other SCALESIGNAL_* variables.
    environment_id is the Container Apps environment, which gives the watcher its network. If that has workload profiles,
    name one in workload_profile_name, such as "Consumption", or every plan shows a change.
    secret is the Key Vault secret that holds the store's URL, in a vault that uses Azure roles.
    registry is for an image in Azure Container Registry.
    identity is a user-assigned identity of your own. The module lets it publish, and you let it read the secret and pull the image.
  EOT
  type = object({
    image          = string
    source         = string
    environment_id = string
    secret = optional(object({
      versionless_id          = string
      resource_versionless_id = string
    }))
    settings = optional(map(string), {})
    registry = optional(object({
      id           = string
      login_server = string
    }))
    identity = optional(object({
      id           = string
      client_id    = string
      principal_id = string
    }))
    workload_profile_name = optional(string)
  })
  default = null

  validation {
    condition     = var.watcher == null ? true : can(regex("^[a-z][a-z0-9-]*$", var.watcher.source))
    error_message = "Set watcher.source to a name that `scalesignal run --source` takes, in lower case, as in \"river\"."
  }

  validation {
    condition = var.watcher == null ? true : !anytrue([
      for name in keys(var.watcher.settings) : can(regex("^SCALESIGNAL_(FLEET|INSTANCE|SLOTS|WATCHER|QUEUES|INTERVAL|DETAIL|SINK|SOURCE|STORE_URL|TARGET_WAIT|STARTUP|JOB_DURATION|HOLD|TARGET_UTILIZATION|MIN_INSTANCES|MAX_INSTANCES|PER_QUEUE|PLATFORM_HOLD|DRAINS|WATCHER_SIZES|SIZE_TOKEN|AZURE_.*)$", name))
    ])
    error_message = "Keep only the source's own variables, such as SCALESIGNAL_SQL_QUERY, in watcher.settings. The module sets the rest, and the store's URL belongs in the secret."
  }

  validation {
    condition     = var.watcher == null || var.target_wait_seconds == null ? true : var.watcher.source != "sqs" || lookup(var.watcher.settings, "SCALESIGNAL_SQS_DELETES", "") == "after-job"
    error_message = "A wait target on SQS needs workers that delete a message only after its job, which Celery does only with task_acks_late. If yours do, add SCALESIGNAL_SQS_DELETES = \"after-job\" to watcher.settings."
  }

  validation {
    condition     = try(var.watcher.identity.principal_id != var.worker_identity.principal_id, true)
    error_message = "Give watcher.identity another identity than worker_identity, or leave it out. Each is granted the same role, and Azure refuses to grant it twice."
  }
}

variable "external_watcher" {
  description = "Says that you run a watcher of your own, which allows min_instances = 0. Give it the output watcher_environment."
  type        = bool
  default     = false
  nullable    = false

  validation {
    condition     = !var.external_watcher || var.watcher == null
    error_message = "Set either watcher, for the module to run one, or external_watcher, for one of your own."
  }
}

variable "size_token" {
  description = "Without scaler: the bearer token with which the scale rule asks the watcher. Give your app the same value as its secret scalesignal-size-token."
  type        = string
  default     = null
  sensitive   = true

  validation {
    condition     = var.size_token != null || var.scaler != null || var.target_wait_seconds == null || var.watcher == null
    error_message = "Set size_token, and give your app the same value as its secret scalesignal-size-token. Or set scaler."
  }

  validation {
    condition     = var.size_token == null || can(regex("^[!-#%-~]+$", var.size_token))
    error_message = "Set size_token to printable ASCII characters with no space, newline or dollar sign, which Container Apps may alter in a secret, such as the output of `openssl rand -hex 32`."
  }
}
