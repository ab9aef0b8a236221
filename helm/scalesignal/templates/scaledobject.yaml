apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  {{- include "scalesignal.metadata" . | nindent 2 }}
spec:
  secretTargetRef:
    - {parameter: token, name: {{ include "scalesignal.tokenSecret" . }}, key: token}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "scalesignal.metadata" . | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ toJson .Values.deployment }}
  minReplicaCount: {{ int .Values.min_instances }}
  maxReplicaCount: {{ int .Values.max_instances }}
  {{- .Files.Get "following.yaml" | fromYaml | toYaml | nindent 2 }}
  triggers:
    - name: size
      type: metrics-api
      metadata:
        url: http://{{ include "scalesignal.name" . }}.{{ .Release.Namespace }}.svc:8080/size
        format: json
        valueLocation: instances
        targetValue: "1"
        authMode: bearer
      authenticationRef:
        name: {{ include "scalesignal.name" . }}
