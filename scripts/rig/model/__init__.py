"""An OpenAI-compatible model on loopback that answers from scripts."""
