"""From views of a room to its `Reconstruction`, in steps that take values and return values."""
