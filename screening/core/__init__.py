"""What every feature uses: errors, locks, the audit log, access checks and compiled queries."""
