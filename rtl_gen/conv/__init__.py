"""Convolutions: tiles of windows from line buffers, on weights that all positions share."""
