"""Moving long-expired leaves and old audit entries to files, and checking those."""
