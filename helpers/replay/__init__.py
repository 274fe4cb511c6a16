"""Plays scripted cases to the model, with and without guidance, and never runs a tool."""
