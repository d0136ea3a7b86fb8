"""Items that programs send to a push source."""
