"""What an operator asks of the log and of Redis. Each answer is plain data, for a table or for JSON."""
