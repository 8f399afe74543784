"""One set of tables for SQLite and PostgreSQL, and the way every replica follows changes to them."""

from maskwright.storage.connecting import open_database
from maskwright.storage.database import Database, Revisions, Write

__all__ = ["Database", "Revisions", "Write", "open_database"]
