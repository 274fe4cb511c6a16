"""Finds a candidate: the heuristic, the budget, and the host side of the worker."""
