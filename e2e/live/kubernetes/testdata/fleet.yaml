# The API server refuses any pod here that breaks its strictest standard, the watcher's too.
apiVersion: v1
kind: Namespace
metadata:
  name: {{.Namespace}}
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: orders-worker}
spec:
  replicas: {{.Replicas}}
  selector:
    matchLabels: {app: orders-worker}
  template:
    metadata:
      labels: {app: orders-worker}
    spec:
      terminationGracePeriodSeconds: 60
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: {{.Image}}
          args: [{{.Argument}}]
          env:
            - {name: STORE_URL, value: "{{.Store}}&pool_max_conns=2"}
            - {name: GOMAXPROCS, value: "1"}
            - {name: QUEUES, value: default}
            - {name: JOURNAL, value: {{printf "%q" .Journal}}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
