"""Finds the passages that one task's input shares with another's output, and keeps them as edges."""
