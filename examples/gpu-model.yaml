# The least model: one replica on one GPU. Clients send "model": "extractor".
apiVersion: maskwright.dev/v1alpha1
kind: StructuredModel
metadata:
  name: extractor
spec:
  model: Qwen/Qwen2.5-1.5B-Instruct
