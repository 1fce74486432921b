"""The app: from an agent's event to what is known of its task."""
