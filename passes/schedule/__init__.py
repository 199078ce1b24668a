"""Decides how each loop nest runs on the machine: its order, its vectors and its threads."""
