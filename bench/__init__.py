"""The speed targets, measured against real servers and the real commands."""
