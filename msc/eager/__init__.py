"""Compiles a call from plain Python when it is made.

`dispatch` looks up a snapshot of all that the call can reach. If it is new, `entry` analyses the call with the arrays,
and the numbers that vary, as inputs. `forms` turns the outputs back into the caller's own objects.
"""
