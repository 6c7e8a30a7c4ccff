"""How the cost of a request grows with its size."""
