"""Writes the source text that differs from model to model: its header, tables, example program and type stub."""
