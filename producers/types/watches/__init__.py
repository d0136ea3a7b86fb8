"""Watches: sources that answer one question, whether anything has happened since the watermark."""
