"""Subjects and their versions, behind the Confluent Schema Registry's REST API."""

from maskwright.registry.catalog import Resolved
from maskwright.registry.service import Registry, open_registry

__all__ = ["Registry", "Resolved", "open_registry"]
