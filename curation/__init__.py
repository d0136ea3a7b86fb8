"""The layer for work that selects from recorded items. It may import every layer but the app."""
