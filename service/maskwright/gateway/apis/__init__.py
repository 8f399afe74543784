"""The three inference APIs. Each reads its request into an `Ask` and writes answers in its own shape."""
