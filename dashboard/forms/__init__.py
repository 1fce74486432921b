"""Forms, a module for each area."""
