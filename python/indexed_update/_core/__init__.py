"""Traced arrays, and the state of a trace. Every other package builds on this one."""
