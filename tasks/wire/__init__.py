"""Parses what agents send, and files, into typed events. No Django and no database."""
