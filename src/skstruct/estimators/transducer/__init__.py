"""String to string, with the alignment latent."""
