"""What every figure, status and warning means. Pure: no Django, no database, no clock."""
