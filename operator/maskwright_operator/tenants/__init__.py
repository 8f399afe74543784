"""Tenants and their OutputSchemas, which are reconciled into the service over REST."""
