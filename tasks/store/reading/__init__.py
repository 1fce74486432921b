"""Tasks, their lineage and their figures, as a reader may see them."""
