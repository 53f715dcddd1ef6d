"""Spare room that is kept warm, and quotas on nodes."""
