"""Labelled frames: how they are read, cached and drawn into batches."""
