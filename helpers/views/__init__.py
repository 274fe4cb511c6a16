"""Read-only projections of the store for the API and the command line."""
