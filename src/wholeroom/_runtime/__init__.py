"""Safe writes, paths, threads, workers, progress, the cluster and the kernel cache."""
