"""Checks that a simulator gives what every verdict assumes: independent, reproducible rows."""
