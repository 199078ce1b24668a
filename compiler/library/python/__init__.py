"""Python's built-in functions, containers and strings, written in the Python that the front end compiles."""
