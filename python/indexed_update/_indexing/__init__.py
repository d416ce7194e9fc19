"""Subscripts, views, and the reads and updates that go through them."""
