"""The training loop, and the processes, run folder, losses and optimisers round it."""
