"""Tells people, through Apprise or a signed webhook."""
