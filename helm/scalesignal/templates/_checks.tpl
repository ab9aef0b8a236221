{{/* What the schema cannot check, or cannot explain. A text that is refused is not quoted, since it may be a misplaced password. */}}
{{- define "scalesignal.check" -}}
{{- $values := .Values }}
{{- $faults := list }}

{{- range $name, $meaning := dict
  "image" "the watcher's image, built from this project's Dockerfile"
  "deployment" "the name of the workers' Deployment"
  "source" "the kind of store, such as river or sidekiq"
  "target_wait_seconds" "how long a job may wait, such as 140"
  "max_instances" "the most replicas that you would pay for"
}}
  {{- if not (get $values $name) }}
    {{- $faults = append $faults (printf "Set %s to %s." $name $meaning) }}
  {{- end }}
{{- end }}
{{- if and (not $values.store_secret) (ne $values.source "sqs") }}
  {{- $faults = append $faults "Set store_secret to the name of a Secret that holds the store's URL." }}
{{- end }}

{{- range $name := list "deployment" "store_secret" "settings_secret" "token_secret" "service_account" }}
  {{- if not (regexMatch "^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?)?$" (get $values $name)) }}
    {{- $faults = append $faults (printf "Set %s to the name of an object in this namespace, with only lower-case letters, digits, hyphens and dots." $name) }}
  {{- end }}
{{- end }}
{{- if not (regexMatch "^[A-Za-z0-9._-]+$" (get $values "store_secret_key")) }}
  {{- $faults = append $faults "Set store_secret_key to the key under which the Secret holds the store's URL." }}
{{- end }}
{{- if not (regexMatch "^([!-~]([ -~]{0,198}[!-~])?)?$" ($values.fleet | default $values.deployment | default "")) }}
  {{- $faults = append $faults "Set fleet to at most 200 printable ASCII characters, with no space at either end." }}
{{- end }}
{{- /* KEDA puts "keda-hpa-" before the name, and needs that to fit a label. A Service's name has no dots. */}}
{{- if not (regexMatch "^[a-z0-9-]{1,42}$" .Release.Name) }}
  {{- $faults = append $faults "Give the release a name of at most 42 characters, with no dots." }}
{{- end }}

{{- if and $values.max_instances (gt (int $values.min_instances) (int $values.max_instances)) }}
  {{- $faults = append $faults "Set min_instances to at most max_instances." }}
{{- end }}
{{- if and (not $values.queues) (has $values.source (list "bullmq" "rabbitmq" "redis-list" "redis-stream")) }}
  {{- $faults = append $faults (printf "Set queues, as in --set 'queues={mail,reports}', since %s cannot list them." $values.source) }}
{{- end }}
{{- if contains "," (join "" $values.queues) }}
  {{- $faults = append $faults "Give each of queues as an item of its own, with no comma in its name." }}
{{- end }}
{{- range $queue, $_ := $values.per_queue }}
  {{- if and $values.queues (not (has $queue $values.queues)) }}
    {{- $faults = append $faults (printf "Add %q to queues, or take it out of per_queue." $queue) }}
  {{- end }}
{{- end }}

{{- $settings := $values.settings | default dict }}
{{- $ours := concat (include "scalesignal.variables" . | fromJson | keys) (list "SCALESIGNAL_STORE_URL" "SCALESIGNAL_SIZE_TOKEN") }}
{{- range $name, $_ := $settings }}
  {{- if not (regexMatch "^[A-Za-z_][A-Za-z0-9_]*$" $name) }}
    {{- $faults = append $faults "Name each of settings as its variable, such as SCALESIGNAL_RIVER_SCHEMA." }}
  {{- else if has $name $ours }}
    {{- $faults = append $faults (printf "Take %s out of settings: the chart sets it from its other values." $name) }}
  {{- end }}
{{- end }}
{{- if eq $values.source "sqs" }}
  {{- if ne (get $settings "SCALESIGNAL_SQS_DELETES" | toString) "after-job" }}
    {{- $faults = append $faults "SQS needs workers that delete a message only after its job. If yours do, set settings.SCALESIGNAL_SQS_DELETES to after-job." }}
  {{- end }}
  {{- if not (or $values.queues $settings.SCALESIGNAL_SQS_QUEUE_URLS) }}
    {{- $faults = append $faults "Set queues, or settings.SCALESIGNAL_SQS_QUEUE_URLS." }}
  {{- end }}
{{- end }}
{{- range $source, $name := dict "sql" "SCALESIGNAL_SQL_QUERY" "redis-list" "SCALESIGNAL_LIST_PROCESSING_KEY" "redis-stream" "SCALESIGNAL_STREAM_GROUP" }}
  {{- if and (eq $values.source $source) (not (get $settings $name)) }}
    {{- $faults = append $faults (printf "Set settings.%s, without which %s gives no size." $name $source) }}
  {{- end }}
{{- end }}

{{- if $faults }}
  {{- fail (printf "\n%s" (join "\n" $faults)) }}
{{- end }}
{{- end }}
