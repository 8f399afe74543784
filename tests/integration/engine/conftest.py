import os

# Some of these tests import vLLM, which picks its platform once, and finds none on a machine with no GPU.
os.environ.setdefault("VLLM_TARGET_DEVICE", "cpu")
