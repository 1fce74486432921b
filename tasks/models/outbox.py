"""Calls to agents, stored before they are sent."""
