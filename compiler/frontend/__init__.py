"""The abstract interpreter that turns a model's Python into typed IR."""
