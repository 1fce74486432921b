"""What every part of the store stands on: SQL, threads, hints and leases."""
