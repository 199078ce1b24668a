"""Programs that are a gradient. Each also exports `function`, which is what it differentiates."""
