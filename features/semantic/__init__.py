"""What the `semantic` extra adds to the core. Every command imports this file, so the model is kept out of it."""
