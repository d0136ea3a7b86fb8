"""Reading and editing a workspace's configuration: the settings, the whitelist, the watches and the rules."""
