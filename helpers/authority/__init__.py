"""Who may change what: keys and signed grants."""
