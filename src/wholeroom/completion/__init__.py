"""Align, encode and predict."""
