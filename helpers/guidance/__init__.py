"""The rules that may be added to the system prompt, and the profiles made of them."""
