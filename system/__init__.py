"""The operating system and the network: files, child processes, the environment, TLS."""
