"""Reads files of events in bounded memory: `blocks` decodes, `entries` finds the JSON, `keys` spots duplicates."""
