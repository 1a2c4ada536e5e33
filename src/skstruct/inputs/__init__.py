"""From what users bring (tokens, attributes, matrices, options) to checked values and arrays."""
