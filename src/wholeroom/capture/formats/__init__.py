"""Parsers for images, arrays, text and timestamps. Each checks sizes before it decodes."""
