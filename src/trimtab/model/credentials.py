"""Keeping credentials out of the messages of errors, which end up in logs, events and the status."""

import re


def fits_a_header(secret: str) -> bool:
    """Ask this first: an HTTP library quotes a header that it refuses."""
    return bool(re.fullmatch(r"[!-~]([ -~]*[!-~])?", secret))


def without_password(text: str) -> str:
    """Each URL in it loses its user and password."""
    return re.sub(r"://[^/\s]*@", "://", text)
