"""Runs the plugin inside Agent Zero, or a stand-in for it, against a scripted model."""
