"""Scripts, Deployments and dashboards are written against these names, so none may be removed or renamed.

The fixture lists them, a line each. A change that adds one adds its line, and no change takes a line out.
"""

import re
from typing import get_args

import pytest

from tests.builders import GPU, ROOT, group, node, pod
from tests.control.worlds import failing, intercept
from tests.report.stories import CA
from tests.schemas import COMMANDS as WITH_JSON
from tests.schemas import resolved, schema_of
from trimtab.cli.flags.tables import COMMANDS
from trimtab.cli.flags.values import EXPANDERS
from trimtab.model.commands import Command, Resize
from trimtab.model.errors import Refused

RELEASED = (ROOT / "tests/fixtures/surface-v1.txt").read_text().splitlines()
SHADOW = "trimtab_shadow_"


def assert_as_released(kind, lines):
    released = {line for line in RELEASED if line.startswith(f"{kind} ")}
    found = {f"{kind} {line}" for line in lines}
    assert sorted(released - found) == [], "these are public, and must stay"
    assert sorted(found - released) == [], "add these to tests/fixtures/surface-v1.txt"


def command_line():
    of_run = {flag.name for flag in COMMANDS["run"].flags}
    for name, command in COMMANDS.items():
        yield f"{name} {command.operands}".rstrip()
        flags = command.flags
        if name != "run" and of_run <= {flag.name for flag in flags}:
            yield f"{name} takes the flags of run"
            flags = [flag for flag in flags if flag.name not in of_run]
        for flag in flags:
            # Each value on a line of its own, so that adding one takes no line out.
            for value in EXPANDERS if flag.name == "expander" else flag.type.name.split("|"):
                yield f"{name} --{flag.name} {value}".rstrip()
            if flag.short:
                yield f"{name} -{flag.short} is --{flag.name}"
            if flag.own:
                yield f"{name} ${flag.variable}"


def test_commands_and_flags():
    assert_as_released("trimtab", command_line())


def fields(path, part, schema):
    part = resolved(part, schema)
    yield from (f"{path} = {value}" for value in part.get("enum", ()))
    if "items" in part:
        yield from fields(f"{path}[]", part["items"], schema)
    properties = part.get("properties", {})
    for name in {*properties, *part.get("required", ())}:
        yield f"{path}.{name}"
        yield from fields(f"{path}.{name}", properties.get(name, {}), schema)


@pytest.mark.parametrize("command", WITH_JSON)
def test_json_fields_and_codes(command):
    """Other tests hold each command's output, and the reason codes, to its schema."""
    schema = schema_of(command)
    assert_as_released(f"json {command}", fields("", schema, schema))


def series(watched):
    """Each as its name and those of its labels."""
    for each in watched.metrics():
        if not each.startswith("process_"):  # The client library's.
            labels = re.findall(r'(\w+)="[^"]*"', each)
            yield f"{each.partition('{')[0]}{{{','.join(labels)}}}"


def test_metrics_and_their_labels(watch):
    """After a little of everything, since a series with labels is served only once it has a value."""
    flags = "--emit-per-nodegroup-metrics", "--node-removal-latency-tracking-enabled", "--scan-interval=1m"
    live = watch(*flags, groups=[group("gpu", "g6e.xlarge")])
    live.observer.cloud_call("SetDesiredCapacity", "OK", 1)
    intercept(live.world, Resize, failing(Refused("denied"), times=1))
    live.cluster.deploy(model := pod("model", {GPU: 1}), 2)
    live.run(600)
    live.cluster.deploy(model, 1)
    live.cluster.put(node("tainted", taints=[{"key": "team", "effect": "NoSchedule"}]))
    live.run(900)
    served = set(series(live))

    dry = watch("--dry-run")
    dry.run(5)
    served |= {each for each in series(dry) if each.replace(SHADOW, CA) not in served}
    calls = (f'trimtab_failed_calls_total{{call="{each.__name__}"}}' for each in get_args(Command))
    assert_as_released("metric", [*served, *calls])
