"""What the four Slack types share."""
