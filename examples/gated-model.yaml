# A gated model across two 80 GB GPUs, with its weights kept on a volume. First:
#   kubectl create secret generic hugging-face --from-literal=token=...
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: weights
spec:
  # Replicas on several nodes need ReadWriteMany.
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 200Gi}
---
apiVersion: maskwright.dev/v1alpha1
kind: StructuredModel
metadata:
  name: llama
spec:
  model: meta-llama/Llama-3.3-70B-Instruct
  revision: main
  aliases: [llama-3.3-70b]
  gpus: 2
  maxModelLen: 8192
  toolParser: llama3_json
  tokenSecretRef: {name: hugging-face, key: token}
  cache: {claimName: weights}
  engine:
    # With pluginImage pinned as well, a chart upgrade restarts no pod of this model.
    image: vllm/vllm-openai:v0.35.0
    args: [--gpu-memory-utilization=0.95]
  podTemplate:
    spec:
      containers:
        - name: vllm
          resources:
            requests: {cpu: "8", memory: 64Gi}
