"""Bars and member lists from the vendors, kept in a local store."""
