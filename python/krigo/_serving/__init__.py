"""Frozen models, for many calls or many machines."""
