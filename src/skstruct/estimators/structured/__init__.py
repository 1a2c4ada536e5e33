"""Prediction of any structure."""
