"""The application: its configuration, its engine, and the public API."""
