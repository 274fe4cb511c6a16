"""Assignment and statistics. Pure functions; the treated arm has the guidance under test."""
