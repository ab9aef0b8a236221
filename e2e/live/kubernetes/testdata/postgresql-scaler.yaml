apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: store}
spec:
  secretTargetRef: [{parameter: connection, name: orders-store, key: url}]
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: orders-worker}
spec:
  scaleTargetRef: {name: orders-worker}
  maxReplicaCount: {{.Max}}
  {{- if .Tuned}}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown: {stabilizationWindowSeconds: 30}
  {{- end}}
  triggers:
    - type: postgresql
      authenticationRef: {name: store}
      metadata:
        query: SELECT count(*) FROM river_job WHERE state IN ('available', 'running')
        targetQueryValue: "{{printf "%.3f" .JobsPerPod}}"
