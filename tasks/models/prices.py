"""Prices that operators set."""
