"""How Hashroot behaves with much stored, and beside slow work."""
