# An autoscaler owns `replicas`, so the manifest leaves it out. The metric is vLLM's queue length, which
# prometheus-adapter must expose for pods. KEDA takes the same scaleTargetRef in a ScaledObject.
apiVersion: maskwright.dev/v1alpha1
kind: StructuredModel
metadata:
  name: classifier
spec:
  model: Qwen/Qwen2.5-1.5B-Instruct
  maxModelLen: 4096
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: classifier
spec:
  scaleTargetRef: {apiVersion: maskwright.dev/v1alpha1, kind: StructuredModel, name: classifier}
  minReplicas: 2
  maxReplicas: 4
  metrics:
    - type: Pods
      pods:
        metric: {name: "vllm:num_requests_waiting"}
        target: {type: AverageValue, averageValue: "4"}
  behavior:
    # A replica takes minutes to come back.
    scaleDown: {stabilizationWindowSeconds: 900}
