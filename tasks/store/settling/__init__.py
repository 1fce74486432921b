"""Operators' decisions about what a cancel left."""
