"""The Python files that are copied into every artifact.

They import only the standard library, NumPy and each other (relatively), and describe types by the manifest's JSON.
Their names start with an underscore so that they stay private there.
"""
