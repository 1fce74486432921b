VERSION = "0.2.0"  # As in pyproject.toml. Under the launcher, the metadata may be in another environment.
