"""The Django project, and all that a browser sees."""
