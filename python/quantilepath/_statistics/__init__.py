"""Procedures built from many fits or paths."""
