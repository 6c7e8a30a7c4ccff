"""Looking after CA keys from outside the signer: freezing, recovery, audits and backups."""
