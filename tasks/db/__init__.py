"""What all database code stands on: SQL helpers, threads, locks, leases and notifications."""
