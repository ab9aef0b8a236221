{{/* The name of everything that the chart makes. */}}
{{- define "scalesignal.name" -}}
scalesignal-{{ .Release.Name }}
{{- end }}

{{- define "scalesignal.selector" -}}
app.kubernetes.io/name: scalesignal
app.kubernetes.io/instance: {{ include "scalesignal.name" . }}
{{- end }}

{{- define "scalesignal.metadata" -}}
name: {{ include "scalesignal.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "scalesignal.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "scalesignal.tokenSecret" -}}
{{ .Values.token_secret | default (include "scalesignal.name" .) | toJson }}
{{- end }}

{{/* The variables that come from values, as JSON. One that is null or empty is left to the watcher. */}}
{{- define "scalesignal.variables" -}}
{{- with .Values }}
{{- dict
  "PORT" 8080
  "SCALESIGNAL_SINK" "http"
  "SCALESIGNAL_SOURCE" .source
  "SCALESIGNAL_FLEET" (.fleet | default .deployment)
  "SCALESIGNAL_QUEUES" (join "," .queues)
  "SCALESIGNAL_INTERVAL" .interval_seconds
  "SCALESIGNAL_DETAIL" (.detail | default nil)
  "SCALESIGNAL_TARGET_WAIT" .target_wait_seconds
  "SCALESIGNAL_SLOTS" .slots_per_instance
  "SCALESIGNAL_STARTUP" .startup_seconds
  "SCALESIGNAL_JOB_DURATION" .job_seconds
  "SCALESIGNAL_HOLD" .hold_seconds
  "SCALESIGNAL_TARGET_UTILIZATION" .target_utilization
  "SCALESIGNAL_PER_QUEUE" .per_queue
  "SCALESIGNAL_MIN_INSTANCES" .min_instances
  "SCALESIGNAL_MAX_INSTANCES" .max_instances
  "SCALESIGNAL_PLATFORM_HOLD" nil
  "SCALESIGNAL_DRAINS" (.drains | default nil)
  | toJson }}
{{- end }}
{{- end }}

{{/* Kubernetes would expand $(NAME) in a variable's value, and take $$ for $. */}}
{{- define "scalesignal.env" -}}
{{- range $name, $value := . }}
{{- if not (has $value (list nil "")) }}
- name: {{ toJson $name }}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | toJson }}
{{- end }}
{{- end }}
{{- end }}
