"""The geometry of the lineage graph and the cancel timeline. Pure: no Django, no database, no clock."""
