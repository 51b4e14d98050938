"""Thin adapters, each named after what it adapts to. Modules with a leading underscore serve them."""
