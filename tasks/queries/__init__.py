"""Everything that reads the database for a person or a program. Nothing here writes."""
