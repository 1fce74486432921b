"""What spans tasks, and so is derived after the commit: edges, quotes, warnings, checks and cancel costs."""
