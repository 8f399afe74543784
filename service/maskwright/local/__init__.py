"""Running vLLM on this machine, for `maskwright up`."""
