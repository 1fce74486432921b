"""One function for each thing that a person or a job does.

A person's action takes the principal first, and owns the role and scope, the validation, the check for a stale
confirmation, the transaction and the audit entry. So a page, the API and a command cannot differ.
"""
