"""Shared database code: SQL helpers, threads, locks, leases and notifications."""
