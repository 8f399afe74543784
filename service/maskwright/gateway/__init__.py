"""The inference routes: key, dialect, plan, quota, route, relay, verdict, metrics."""

from maskwright.gateway.exchange import Gateway
from maskwright.gateway.routes import REQUEST_MODELS, AsgiRoute, inference_router

__all__ = ["REQUEST_MODELS", "AsgiRoute", "Gateway", "inference_router"]
