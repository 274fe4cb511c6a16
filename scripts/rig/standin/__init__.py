"""A small host that loads plugins as Agent Zero v2.6 does, for machines that have no Agent Zero."""
