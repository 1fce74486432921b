"""Incidents, and the alerts that they raise."""
