"""Sources of frames: finding them, pairing them and matching poses to them."""
