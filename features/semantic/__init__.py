"""What the `semantic` extra adds to the core. Every command imports this file, so it must not import the model."""
