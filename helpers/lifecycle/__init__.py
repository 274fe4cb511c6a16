"""The transitions, and the runner that walks them."""
