"""People, tokens and agents, and the record of what they do."""
