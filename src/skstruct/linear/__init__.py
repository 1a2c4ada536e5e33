"""Linear models: scorers over features, solvers, and the training loop."""
