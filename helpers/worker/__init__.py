"""Runs in its own process and environment, and is the only importer of DSPy and GEPA."""
