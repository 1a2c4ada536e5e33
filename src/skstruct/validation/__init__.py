"""Checks on what users pass, with messages that name the cause and the place."""
