"""Classify a frame's pixels."""
