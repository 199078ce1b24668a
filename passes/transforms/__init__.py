"""Differentiation and batching, as rewrites of the typed IR. `resolution` drives the rest."""
