"""Acting: `Controller.step` turns plans into commands, and their outcomes into state."""
