"""Failures from public bug reports, and healthy controls, with the expected triage of each."""
