"""The whole service under load, beside cfssl and step-ca."""
