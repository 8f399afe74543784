"""Tenants, their keys, their limits and their usage."""

from maskwright.quotas.access import Access
from maskwright.quotas.control import Control, open_control
from maskwright.quotas.model import Caller, OverQuota
from maskwright.quotas.reservations import Quotas, Reservation

__all__ = ["Access", "Caller", "Control", "OverQuota", "Quotas", "Reservation", "open_control"]
