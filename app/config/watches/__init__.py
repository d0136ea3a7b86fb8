"""Looking after watches and their checkers."""
