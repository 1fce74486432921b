"""What spans tasks, and so is derived after the commit."""
