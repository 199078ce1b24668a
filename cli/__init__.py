"""The msc command: arguments in, rendered results out, and no compiler logic."""
