# How KEDA and the HPA follow the size. The sizer has already weighed each change, so the HPA must not delay or limit one.
# These are not values, since the sizer counts on them. `scalesignal simulate --platform kubernetes` reads this file too.

# KEDA itself only wakes the fleet, and puts it to sleep. The HPA does the rest, every 15 s.
pollingInterval: 5

# With no size, KEDA takes the present count for it. To leave that an error is not safe: KEDA 2.20 then rebuilds its scaler at
# each request, takes a poll that meets a rebuild for an idle one, and stops every pod. These 20 s outlast any other such poll.
cooldownPeriod: 20
initialCooldownPeriod: 20
fallback:
  behavior: currentReplicas
  failureThreshold: 0
  # This is never the count, but with 0 here KEDA would take an error for idleness.
  replicas: 1

advanced:
  # Without a formula, the fallback would wake a fleet at zero. "size" is the trigger's name.
  scalingModifiers: {formula: size, target: "1", metricType: AverageValue}
  horizontalPodAutoscalerConfig:
    behavior:
      scaleUp:
        stabilizationWindowSeconds: 0
        # By default the HPA ignores a change of up to a tenth, such as from 20 to 22.
        tolerance: "0"
        selectPolicy: Max
        # There is no way to say "no limit".
        policies: [{type: Pods, value: 1000000, periodSeconds: 1}]
      scaleDown:
        stabilizationWindowSeconds: 0
        tolerance: "0"
        selectPolicy: Max
        policies: [{type: Percent, value: 100, periodSeconds: 1}]
