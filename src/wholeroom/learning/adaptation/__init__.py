"""Fit a trained model to a new camera or place, with few labels or none."""
