"""Watches workflows against budgets, and stops those that pass an enforced one."""
