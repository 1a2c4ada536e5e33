"""Directed spanning trees."""
