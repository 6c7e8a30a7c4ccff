"""Looking at a live TLS server: its chain, its key exchange and how far it has migrated."""
