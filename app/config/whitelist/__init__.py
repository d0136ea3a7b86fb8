"""Reading and editing the whitelist."""
