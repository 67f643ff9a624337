"""Find what is wrong with a sequence from the sequence itself, and correct it or refuse it."""
