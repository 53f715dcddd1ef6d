"""Missing IAM permissions, and what to tell the user when trimtab goes on without an answer from AWS."""

from trimtab.model.errors import Forbidden, TrimtabError
from trimtab.model.group import Oddity


class Denied(Forbidden):
    def __init__(self, action: str) -> None:
        super().__init__(f"AWS denied {action}; allow it in the role's policy, and check any tag conditions")
        self.action = action


class Denial(Oddity, frozen=True):
    """A missing permission. It reads the same for every group, so it is reported once."""

    action: str


def degraded(group: str, error: TrimtabError, loss: str) -> Oddity:
    """`loss` says what works less well for as long as the error lasts."""
    message = f"{error}. Until then {loss}"
    if isinstance(error, Denied):
        return Denial("permissions", message, error.action)
    return Oddity(f"group {group}", message)
