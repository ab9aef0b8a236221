{{- include "scalesignal.check" . }}
{{- $annotations := deepCopy (.Values.pod_annotations | default dict) }}
{{- if not .Values.token_secret }}
{{- $installed := lookup "v1" "Secret" .Release.Namespace (include "scalesignal.name" .) }}
{{- $token := dig "data" "token" "" $installed | default (randAlphaNum 40 | b64enc) }}
{{- /* The watcher reads the token once, so a new one must restart it. */}}
{{- $_ := set $annotations "checksum/token" (sha256sum $token) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "scalesignal.metadata" . | nindent 2 }}
data:
  token: {{ $token | quote }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "scalesignal.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "scalesignal.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "scalesignal.metadata" . | nindent 2 }}
spec:
  # Two watchers would answer in turn, each from what it had learned. While there is none, the fleet holds.
  replicas: 1
  selector:
    matchLabels:
      {{- include "scalesignal.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge (include "scalesignal.selector" . | fromYaml) (.Values.pod_labels | default dict) | toJson }}
      annotations: {{ toJson $annotations }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- with .Values.service_account }}
      serviceAccountName: {{ toJson . }}
      {{- end }}
      {{- with .Values.image_pull_secrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ toJson . }}
        {{- end }}
      {{- end }}
      {{- with .Values.node_selector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: watcher
          image: {{ toJson .Values.image }}
          args: [run]
          {{- with .Values.settings_secret }}
          envFrom:
            - secretRef: {name: {{ toJson . }}}
          {{- end }}
          env:
            {{- include "scalesignal.env" (include "scalesignal.variables" . | fromJson) | trim | nindent 12 }}
            {{- with .Values.settings }}
            {{- include "scalesignal.env" . | trim | nindent 12 }}
            {{- end }}
            {{- with .Values.store_secret }}
            - name: SCALESIGNAL_STORE_URL
              valueFrom:
                secretKeyRef: {name: {{ toJson . }}, key: {{ toJson $.Values.store_secret_key }}}
            {{- end }}
            - name: SCALESIGNAL_SIZE_TOKEN
              valueFrom:
                secretKeyRef: {name: {{ include "scalesignal.tokenSecret" . }}, key: token}
          ports:
            - {name: http, containerPort: 8080}
          # These ask only whether it answers. A restart would not mend its store, and would lose what it has learned.
          readinessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 3
            failureThreshold: 6
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
