"""What an artifact is made of: the C runtime, the loader and the formats."""
