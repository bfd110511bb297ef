"""Hyperparameter search on the validation items of benchmarks. `gramsweep.sweep` runs its jobs."""
