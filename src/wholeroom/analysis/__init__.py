"""Questions asked of a reconstruction."""
