"""Camera calibrations: files, presets and lens models."""
