"""The C core against the fastest other implementations."""
