"""Compares ways of finding guidance, on simulated agents."""
