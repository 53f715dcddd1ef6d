"""Failures that a person can act on. The message names the cause and the fix; the type says whether a
retry can help, and whether a write may have taken effect."""


class TrimtabError(Exception):
    pass


class BadInput(TrimtabError):
    """A flag, file or object is wrong."""


class Refused(TrimtabError):
    """A server said no. Nothing changed, and asking again at once will not help."""


class NotFound(Refused):
    pass


class Forbidden(Refused):
    pass


class TryLater(TrimtabError):
    """Throttled, or the object changed under us. Nothing changed."""


class CalledOff(TryLater):
    """It was no longer wanted by the time its turn came, and was not sent."""


class Unreachable(TrimtabError):
    """No clear answer came. A write may or may not have taken effect."""
