"""Questions that passes ask about a module. Nothing here changes it."""
