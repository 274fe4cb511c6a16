"""People's own tasks: reading them, splitting them, and what a patch must score on them."""
