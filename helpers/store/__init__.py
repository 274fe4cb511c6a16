"""The SQLite store and the other files under `state/`."""
