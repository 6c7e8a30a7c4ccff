"""The C core against Botan and OpenSSL."""
