"""Recipes for furniture and fitted units."""
