"""What `doctor` can tell from the Auto Scaling groups as AWS describes them: near misses, tags and processes."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import get_args

from trimtab.cloud.aws.asg import Json, rebalances, suspended, tags_of
from trimtab.cloud.aws.asg_group import REBALANCES
from trimtab.cloud.aws.checks.commands import Commands
from trimtab.cloud.aws.discovery import Discovery
from trimtab.cloud.aws.tags import PREFIX, read_tags
from trimtab.cloud.options import OPTIONS
from trimtab.model.finding import Code, Finding, command, finding_from
from trimtab.model.group import Listing
from trimtab.model.taint import Effect
from trimtab.model.wording import closest

_ROOT = "k8s.io/cluster-autoscaler/"
_OWNER = "kubernetes.io/cluster/"
_FAMILIES = ("label", "taint", "resources", "autoscaling-options")
_NEEDED = {"Launch": "it cannot grow", "Terminate": "it cannot shrink"}
# What tells sisters apart, as in prod-1, prod-eu or mig-1g.5gb. A difference in these is no slip.
_MARK = re.compile(r"\d+|(?<=[-_])[a-z]{1,2}$")

Groups = Mapping[str, Json]
"""By name."""


def check_discovery(discovery: Discovery, everything: Groups, commands: Commands) -> Iterator[Finding]:
    tags = {name: tags_of(asg) for name, asg in sorted(everything.items())}
    for name in sorted(discovery.named.keys() - everything.keys()):
        message = f"no Auto Scaling group in {commands.region} has that name"
        if close := closest(name, everything, 0.7):
            flag = command("--nodes={}:{}:{}".format(*discovery.named[name], close))
            yield Finding("error", Code.NothingDiscovered, f"group {name}", message, f"did you mean {close}?", flag)
        else:
            yield Finding("error", Code.NothingDiscovered, f"group {name}", message, "check --nodes and AWS_REGION")
    left_out = {name: own for name, own in tags.items() if not discovery.matches(name, own)}
    if not discovery.named and len(left_out) == len(tags):
        yield _nothing_found(discovery, tags, commands.region)
    for name, own in left_out.items():
        if miss := _near_miss(discovery.tags, own):
            found, key, value = miss
            yield Finding(
                "warning",
                Code.NearMiss,
                f"group {name}",
                f"it is not discovered: it has the tag {found}={own[found]}, and the rule asks for "
                + (f"{key}={discovery.tags[key]}" if discovery.tags[key] else key),
                "if it belongs to this cluster, correct the rule or tag the group",
                commands.set_tags(name, {key: value}),
            )


def _nothing_found(discovery: Discovery, tags: Mapping[str, Mapping[str, str]], region: str) -> Finding:
    if discovery:
        message = f"none of the {len(tags)} Auto Scaling groups in {region} has the tags {discovery.rule}"
    else:
        message = "neither --node-group-auto-discovery nor --nodes is given"
    rules = {",".join(sorted(key for key in own if key.rpartition("/")[0] + "/" == _ROOT)) for own in tags.values()}
    flags = "\n".join(command(f"--node-group-auto-discovery=asg:tag={rule}") for rule in sorted(rules - {""}))
    fix = (
        "use the rule that names this cluster"
        if flags
        else "check AWS_REGION and the account, or name a group with --nodes"
    )
    return Finding("error", Code.NothingDiscovered, "discovery", message, fix, flags)


def _near_miss(wanted: Mapping[str, str], own: Mapping[str, str]) -> tuple[str, str, str] | None:
    """The one tag that keeps a group out, if it looks like a slip, and the key and value that would let it in."""
    unmet = [(key, value) for key, value in wanted.items() if key not in own or value not in ("", own[key])]
    if len(unmet) != 1:
        return None
    ((key, value),) = unmet
    if key in own:
        return (key, key, value) if _is_slip(own[key], value) else None
    clusters = {_ROOT + each.removeprefix(_OWNER) for each in own if each.startswith(_OWNER)}
    found = next((each for each in own if each not in {*wanted, *clusters} and _is_slip(each, key)), None)
    return (found, key, value or own[found]) if found else None


def _is_slip(text: str, meant: str) -> bool:
    """Judged part by part, since a long prefix makes any two look alike."""
    parts, wanted = (each.strip().lower().split("/") for each in (text, meant))
    return len(parts) == len(wanted) and all(
        closest(part, [right], 0.75) is not None and _MARK.findall(part) == _MARK.findall(right)
        for part, right in zip(parts, wanted, strict=True)
    )


def check_listing(listing: Listing, managed: Groups) -> Iterator[Finding]:
    """What the provider has to say of each group, less what other checks say with a command to paste."""
    listed = {group.name for group in listing.groups}
    for name, asg in sorted(managed.items()):
        told_elsewhere = [REBALANCES, *read_tags(tags_of(asg)).problems]
        for oddity in (each for each in listing.oddities if each.subject == f"group {name}"):
            if name not in listed:
                yield finding_from("error", Code.GroupSkipped, oddity.subject, oddity.message)
            elif oddity.message not in told_elsewhere:
                yield finding_from("warning", Code.GroupTrouble, oddity.subject, oddity.message)


def check_tags(managed: Groups, resources: Collection[str], commands: Commands) -> Iterator[Finding]:
    """`resources` are the names known to be real."""
    for name, asg in sorted(managed.items()):
        for key, value in sorted(tags_of(asg).items()):
            problems = read_tags({key: value}).problems
            meant, better = _meant_key(key, resources), value
            if meant.startswith(f"{PREFIX}taint/") and read_tags({meant: value}).problems:
                better = _meant_taint(value)
            if (meant, better) != (key, value) and not read_tags({meant: better}).problems:
                yield _misspelt(name, key, value, meant, better, commands)
            elif key.startswith(PREFIX) and not key.removeprefix(PREFIX).startswith(tuple(f"{f}/" for f in _FAMILIES)):
                fix = f"go on from node-template/ with one of {', '.join(_FAMILIES)}, a slash and a name"
                yield Finding("warning", Code.IgnoredTag, f"group {name}", f"the tag {key} is ignored", fix)
            else:
                yield from (finding_from("warning", Code.IgnoredTag, f"group {name}", each) for each in problems)


def _misspelt(group: str, key: str, value: str, meant: str, better: str, commands: Commands) -> Finding:
    prefix = PREFIX if key.startswith(PREFIX) else ""
    steps = [commands.set_tags(group, {meant: better})]
    if meant != key:
        steps.append(commands.delete_tag(group, key))
    message = f"the tag {key.removeprefix(prefix)}={value} looks misspelt"
    fix = f"did you mean {meant.removeprefix(prefix)}={better}?"
    return Finding("warning", Code.MisspeltTag, f"group {group}", message, fix, "\n".join(steps))


def _meant_key(key: str, resources: Collection[str]) -> str:
    *prefix, rest = key.split("/", 3)
    written, _, name = rest.partition("/")
    family = closest(written, _FAMILIES, 0.7)
    if not (family and name and closest("/".join(prefix) + "/", [PREFIX], 0.9)):
        return key
    if family == "autoscaling-options":
        name = closest(name, OPTIONS, 0.7) or name
    elif family == "resources":
        name = closest(name, [each for each in resources if _is_slip(name, each)], 0) or name
    return f"{PREFIX}{family}/{name}"


def _meant_taint(text: str) -> str:
    """As in `NoSchedule`, `gpu=true:noschedule` or `true=NO_SCHEDULE`."""
    *values, last = text.replace("=", ":").split(":")
    effect = closest(last, get_args(Effect), 0.8)
    return f"{values[-1] if values else ''}:{effect}" if effect else text


def check_processes(managed: Groups, commands: Commands) -> Iterator[Finding]:
    for name, asg in sorted(managed.items()):
        if stopped := [each for each in _NEEDED if each in suspended(asg)]:
            message = " and ".join(f"{each} is suspended, so {_NEEDED[each]}" for each in stopped)
            fix, paste = "unless that is meant, resume it", commands.processes("resume", name, stopped)
            yield Finding("warning", Code.SuspendedProcess, f"group {name}", message, fix, paste)
        if rebalances(asg):
            zones = len(asg["AvailabilityZones"])
            message = f"it spans {zones} zones with AZRebalance on, so after a scale-down AWS may end nodes undrained"
            fix = "suspend it, or use one group for each zone"
            paste = commands.processes("suspend", name, ["AZRebalance"])
            yield Finding("warning", Code.ZoneRebalancing, f"group {name}", message, fix, paste)
