"""Reading, editing and importing watches, and testing their checkers."""
