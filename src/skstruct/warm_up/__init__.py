"""Running models on made-up data, so that their kernels are compiled and cached."""
