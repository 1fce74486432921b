"""The data as a whole: files in and out, rebuilding, erasure and backups."""
