"""The fast renderer, and where its cameras stand."""
