"""What a workspace's files say: settings, the whitelist and watches."""
