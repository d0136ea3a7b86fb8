"""The judge: a language model behind an OpenAI-compatible chat endpoint, asked for answers of a fixed shape."""
