"""Shows a person what the compiler made of a model."""
