"""The Kubernetes operator: StructuredModels become pods, Tenants and OutputSchemas go to the service."""
