# Required.

# The watcher's image, built from this project's Dockerfile.
image: ""
# The workers' Deployment, in the release's namespace.
deployment: ""
# The kind of store, as in `scalesignal run --source`.
source: ""
# A Secret whose key store_secret_key holds the store's URL. SQS needs none.
store_secret: ""
# How long a job may wait.
# target_wait_seconds: 140
# The most replicas.
# max_instances: 50

# Optional.

store_secret_key: url
# With 0, an idle fleet sleeps until a job wakes it.
min_instances: 1
# The fleet's queues. By default it has all, where the source can list them.
queues: []
# Says that the workers' grace period outlasts every job, so that the fleet may shrink sooner.
drains: false
# The source's own variables, such as SCALESIGNAL_RIVER_SCHEMA or AWS_REGION, and a Secret whose keys are more of them.
settings: {}
settings_secret: ""
# A Secret whose key "token" guards GET /size. By default the chart makes one, and keeps it across upgrades.
# Give your own where manifests are rendered without the cluster, as by Argo CD, or each render restarts the watcher.
token_secret: ""

# Sizing, as in docs/sizing.md. Give a fraction in a file or with --set-json, since --set makes it a string.
interval_seconds: 10
startup_seconds: 60
# slots_per_instance: 8
# job_seconds: 2.5
# hold_seconds: 300
# target_utilization: 0.7
# per_queue: {mail: {target_wait_seconds: 30, slots: 4}}

# The fleet's name in logs and metrics. By default it is the Deployment's.
fleet: ""
# Also gives each queue's gauges at GET /metrics.
detail: false

# The watcher's pod. It needs a service account only for a cloud's credentials, as on SQS.
service_account: ""
image_pull_secrets: []
pod_labels: {}
pod_annotations: {}
node_selector: {}
tolerations: []
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {cpu: 500m, memory: 256Mi}
