"""Outage scoring, noise analysis and reports."""
