"""Moving a profile's certificates, a share of the fleet at a time."""
