"""The one place where the service's parts are wired together."""

from maskwright.app.server import check_can_start, serve

__all__ = ["check_can_start", "serve"]
