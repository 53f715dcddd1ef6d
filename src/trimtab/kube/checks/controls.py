"""What the two ConfigMaps that steer the controller would do to it, as `doctor` reports it."""

from collections.abc import Iterator

from trimtab.kube.codec import priorities
from trimtab.kube.codec.times import format_time
from trimtab.model.controls import Controls, Priorities
from trimtab.model.finding import Code, Finding, command, finding_from


def check_pauses(controls: Controls, now: float, where: list[str]) -> Iterator[Finding]:
    """`where` is the flags that lead to the same ConfigMap."""
    for pause in controls.in_force(now):
        until = "until it is resumed" if pause.until is None else f"until {format_time(pause.until)}"
        yield Finding(
            "warning",
            Code.Paused,
            f"group {pause.group}" if pause.group else "all groups",
            f"scale-{pause.direction} is paused {until}" + (f" ({pause.reason})" if pause.reason else ""),
            "when its cause has passed, end the pause",
            command("trimtab", "resume", *[pause.group] * bool(pause.group), f"--direction={pause.direction}", *where),
        )


def check_priorities(found: Priorities | None, namespace: str) -> Iterator[Finding]:
    subject, kubectl = f"ConfigMap {priorities.NAME}", ("kubectl", f"--namespace={namespace}")
    if found is None:
        message = f"--expander has priority, but {namespace} has no such ConfigMap, so all groups rank alike"
        paste = command(*kubectl, "create", "configmap", priorities.NAME, '--from-literal=priorities=10: [".*"]')
        yield Finding("warning", Code.BrokenPriorities, subject, message, "create it, and add your tiers", paste)
    elif found.fault:
        paste = command(*kubectl, "edit", "configmap", priorities.NAME)
        yield finding_from("error", Code.BrokenPriorities, subject, found.fault, paste)
