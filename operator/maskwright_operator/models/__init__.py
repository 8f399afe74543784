"""StructuredModels: pure builders of manifests and status, and the reconciler that runs them."""
