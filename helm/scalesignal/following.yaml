# How KEDA and the HPA follow the size. The sizer has already weighed each change, so nothing here may delay or limit one.
# These are not values, since the sizer counts on them. `scalesignal simulate --platform kubernetes` reads this file too.

# KEDA itself only wakes the fleet, and puts it to sleep. The HPA does the rest, every 15 s.
pollingInterval: 5
cooldownPeriod: 0
advanced:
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
