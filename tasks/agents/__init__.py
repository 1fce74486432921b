"""Outgoing calls to agents."""
