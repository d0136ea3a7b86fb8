"""What is pending or parked, for consumers, routes and subscribers."""
