"""Axes with an identity, worked out from the records on request."""
