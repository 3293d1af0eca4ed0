"""The machinery of a run: the loop, dispatch, checkpoints, the cluster, locks, signals, summaries and sizing."""
