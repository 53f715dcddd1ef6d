"""The black-box benchmark."""
