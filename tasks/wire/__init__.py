"""Reads what agents and files send into typed events. Pure."""
