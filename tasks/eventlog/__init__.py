"""Stores events, and folds them into tasks in the same transaction."""
