"""Real A2A servers, one for each SDK, that do the same scripted work."""
