"""From inputs and weights to the scores of parts, and from counts of parts to gradients."""
