"""The scikit-learn face of the engine: validate, assemble, save."""
