"""Keeps content encrypted, and moves the original plugin's data."""
