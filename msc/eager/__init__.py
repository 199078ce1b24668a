"""Compiles a call from plain Python when it is made.

`snapshot` lists all that the call can reach, and `dispatch` looks that up. If it is new, `entry` analyses the call with
the arrays, and the numbers that vary, as inputs. `forms` turns the outputs back into the caller's own objects.
"""
