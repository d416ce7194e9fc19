"""Finds what a traced function reads from outside, so that no call uses a stale value."""
