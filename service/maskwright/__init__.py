"""Structured LLM output as a managed service."""
