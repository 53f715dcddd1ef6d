"""`trimtab doctor`. Each check runs if what it needs could be read, whatever became of the others."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from trimtab.cli.commands.doctor_providers import ask_expander, check_provided, declarer
from trimtab.cli.flags.flag import Options, policy_from
from trimtab.cli.flags.tables import CLUSTER
from trimtab.cli.inputs.live import read_once
from trimtab.cli.wiring.cloud import connect_cloud
from trimtab.cli.wiring.cluster import connect_cluster, find_cluster, followed
from trimtab.cloud.aws.asg import tags_of
from trimtab.cloud.aws.checks import access as aws
from trimtab.cloud.aws.checks.commands import Commands
from trimtab.cloud.aws.checks.groups import Groups, check_discovery, check_listing, check_processes, check_tags
from trimtab.cloud.aws.checks.way_back import way_back
from trimtab.cloud.aws.discovery import parse_discovery
from trimtab.cloud.aws.session import Session
from trimtab.files.vendors import read_vendors
from trimtab.kube.cel.evaluate import matches
from trimtab.kube.checks import access as kube
from trimtab.kube.checks.controls import check_pauses, check_priorities
from trimtab.kube.client.api import Api
from trimtab.model.advice import ADVISED
from trimtab.model.controls import Controls, Priorities
from trimtab.model.errors import Forbidden, NotFound, Refused, TrimtabError
from trimtab.model.finding import Check, Code, Finding, WayBack, finding_from
from trimtab.model.memory import Memory
from trimtab.model.node import Node
from trimtab.model.objects import Kind
from trimtab.plan.checks.hazards import check_hazards
from trimtab.plan.checks.templates import Declare, check_templates, known_resources, witnesses
from trimtab.plan.nodes.fleet import Fleet, survey
from trimtab.report.doctor import doctor_document, doctor_text
from trimtab.report.words import counted
from trimtab.state.store import Store

_CLUSTER_CHECKS = ("Kubernetes credentials", "Kubernetes permissions", "Cluster objects", "Pauses and priorities")
_AWS_CHECKS = ("AWS credentials", "AWS permissions", "Discovery", "Tags", "Templates", "Hazards")
_PROVIDER_CHECKS = ("Discovery", "Templates", "Hazards")
Report = Callable[[str, Iterable[Finding]], None]
"""Takes a check's detail, which replaces any earlier one, and findings to add."""


def main(options: Options) -> int:
    doctor = _Doctor(options)
    doctor.examine_cluster()
    tags = doctor.examine_aws() if options["cloud_provider"] == "aws" else doctor.examine_provider()
    checks = list(doctor.checks.values())
    print(json.dumps(doctor_document(checks, tags)) if options["output"] == "json" else doctor_text(checks, tags))
    return int(any(each.severity == "error" for check in checks for each in check.findings))


class _Doctor:
    def __init__(self, options: Options) -> None:
        self._options, self._policy, self._now = options, policy_from(options), time.time()
        self._store, self._memory = Store(self._policy, read_vendors(options["accelerators"]), matches), Memory()
        self._read: set[Kind] = set()
        """The kinds that could be listed."""
        names = (*_CLUSTER_CHECKS, *(_AWS_CHECKS if options["cloud_provider"] == "aws" else _PROVIDER_CHECKS))
        if ADVISED in self._policy.expander:
            names += ("Expander",)
        self.checks = {name: Check(name, "there is nothing to run it on", skipped=True) for name in names}

    def examine_cluster(self) -> None:
        options = self._options
        with self._check("Kubernetes credentials") as report:
            config = find_cluster(options)
            api = Api(config, timeout=15)
            report(f"{kube.who_am_i(api)} at {api.server}", ())
        if self.checks["Kubernetes credentials"].findings:
            return
        with self._check("Kubernetes permissions") as report:
            lease = options["leader_elect_resource_name"] if options["leader_elect"] else ""
            status = options["status_config_map_name"] if options["write_status_configmap"] else ""
            wanted = list(kube.needs(followed(options), options["namespace"], lease=lease, status=status))
            report(f"{sum(len(need.verbs) for need in wanted)} asked about", kube.check_access(api, wanted))
        with self._check("Cluster objects") as report:
            self._read_cluster(api)
            with suppress(Refused):
                self._memory = connect_cluster(config, options).load_state()
            nodes = len(self._store.snapshot().nodes.hosts)
            report(counted(nodes, "node") if Node in self._read else "no nodes could be read", ())
        if Controls in self._read:
            with self._check("Pauses and priorities") as report:
                report("", self._controls())

    def examine_provider(self) -> list[WayBack]:
        """Any but AWS. Cluster Autoscaler reads the same templates from it, so the way back needs nothing."""
        with self._check("Discovery") as report:
            listing = self._store.cloud = connect_cloud(self._options).list_groups()
            report(counted(len(listing.groups), "group"), check_provided(self._options, listing))
        if self._store.cloud.groups:
            self._examine_fleet(declarer(self._options, self._store.cloud))
        return []

    def examine_aws(self) -> list[WayBack]:
        options, everything = self._options, None
        discovery = parse_discovery(options["node_group_auto_discovery"], options["nodes"])
        with self._check("AWS credentials") as report:
            session = Session(options["cloud_config"], user_agent=options["user_agent"])
            with suppress(Forbidden):  # Which the next check reports.
                everything = aws.every_group(session)
            arn = aws.caller(session)
            report(f"{arn or 'an unnamed caller'} in {session.region}", ())
        if self.checks["AWS credentials"].findings:
            return []
        commands = Commands(session.region)
        managed = {name: asg for name, asg in (everything or {}).items() if discovery.matches(name, tags_of(asg))}
        if everything is not None:
            with self._check("Discovery") as report:
                detail = f"{len(managed)} of {counted(len(everything), 'Auto Scaling group')}"
                report(detail, check_discovery(discovery, everything, commands))
                if managed:
                    self._store.cloud = connect_cloud(options).list_groups()
                    report(detail, check_listing(self._store.cloud, managed))
        with self._check("AWS permissions") as report:
            wanted = list(aws.needs(session, managed, self._store.cloud, options["interruption_queue"]))
            report(
                f"{sum(bool(need.probe) for need in wanted)} of {len(wanted)} tried",
                aws.check_access(wanted, self._store.cloud, arn),
            )
        return self._examine_groups(managed, commands) if managed else []

    def _examine_groups(self, managed: Groups, commands: Commands) -> list[WayBack]:
        snapshot = self._store.snapshot()
        with self._check("Tags") as report:
            report(counted(len(managed), "group"), check_tags(managed, known_resources(snapshot), commands))
        fleet = self._examine_fleet(commands.declare, check_processes(managed, commands))
        return list(way_back(fleet, snapshot, managed, commands))

    def _examine_fleet(self, declare: Declare, hazards: Iterable[Finding] = ()) -> Fleet:
        snapshot = self._store.snapshot()
        fleet = survey(snapshot, self._memory, self._policy, self._now)
        if Node in self._read and fleet.pools:
            with self._check("Templates") as report:
                compared = sum(bool(witnesses(pool)) for pool in fleet.pools)
                detail = f"{compared} of {len(fleet.pools)} have nodes to compare with"
                report(detail, check_templates(fleet, snapshot, self._policy, self._now, declare))
        with self._check("Hazards") as report:
            report("", hazards)
            report("", check_hazards(fleet, snapshot.vendors, declare))
        if "Expander" in self.checks and fleet.pools:
            with self._check("Expander") as report:
                report(ask_expander(self._options, fleet, self._now), ())
        return fleet

    def _read_cluster(self, api: Api) -> None:
        for resource in followed(self._options):
            with suppress(Forbidden, NotFound):  # The one is reported already, and the other is an older server.
                listing = read_once(api, resource)
                self._store.apply(listing)
                if not listing.unavailable:
                    self._read.add(resource.kind)

    def _controls(self) -> Iterator[Finding]:
        snapshot, options = self._store.snapshot(), self._options
        where = [
            f"--{flag.name}={options[flag.field]}"
            for flag in CLUSTER
            if options[flag.field] != flag.default and not flag.name.startswith("kube-client-")
        ]
        yield from check_pauses(snapshot.controls, self._now, where)
        if Priorities in self._read:
            yield from check_priorities(snapshot.priorities, options["namespace"])

    @contextmanager
    def _check(self, name: str) -> Iterator[Report]:
        """A failure becomes a finding, and what was found before it is kept."""
        details, findings = [""], list[Finding]()

        def report(detail: str, found: Iterable[Finding]) -> None:
            details.append(detail)
            findings.extend(found)

        try:
            yield report
        except TrimtabError as error:
            findings.append(finding_from("error", Code.CheckFailed, name, " ".join(str(error).split())))
        self.checks[name] = Check(name, details[-1], tuple(findings))
