"""Seeded clusters and probe pods. Vocabularies are small, so that things collide often."""
