# A model that thinks in free text first. The grammar applies to the answer that follows.
apiVersion: maskwright.dev/v1alpha1
kind: StructuredModel
metadata:
  name: reasoner
spec:
  model: Qwen/Qwen3-8B
  maxModelLen: 16384
  reasoningParser: qwen3
  toolParser: hermes
  output:
    showSchema: true
    # A second try would repeat all the reasoning.
    maxAttempts: 1
