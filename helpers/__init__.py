"""A0 Self-Improvement. Start reading at `lifecycle/runner.py`."""
