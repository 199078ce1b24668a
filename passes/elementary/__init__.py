"""Writes the scalar functions that code generation lacks in those that it has, as code that vectorises."""
