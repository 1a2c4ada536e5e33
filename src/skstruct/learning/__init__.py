"""Objectives, which weigh rival outputs, and solvers, which move weights, for any structure."""
