"""The slow-changing facts behind a group, cached: its launch settings and its instance types."""

import time
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from trimtab.cloud.aws.asg import Json, Launch, decode_launch, template_of
from trimtab.cloud.aws.catalog import Catalog
from trimtab.cloud.aws.instance_types import InstanceType, decode_instance_type
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import NotFound, Refused, TryLater, Unreachable

T = TypeVar("T")


class _Cache(Generic[T]):
    """Remembers refusals too, and serves an old answer while AWS gives none."""

    def __init__(self, lifetime: float) -> None:
        self._lifetime = lifetime
        self._answers: dict[Hashable, tuple[float, T | Refused]] = {}

    def get(self, key: Hashable, fetch: Callable[[], T]) -> T:
        now = time.monotonic()
        if key not in self._answers or now >= self._answers[key][0]:
            try:
                self._answers[key] = now + self._lifetime, fetch()
            except Refused as refusal:
                self._answers[key] = now + 60, refusal
            except (TryLater, Unreachable):
                if key not in self._answers:
                    raise
                self._answers[key] = now + 60, self._answers[key][1]
        answer = self._answers[key][1]
        if isinstance(answer, Refused):
            raise answer.with_traceback(None)
        return answer


class Lookups:
    def __init__(self, session: Session, catalog: Catalog, static: bool) -> None:
        self._static = static
        self._session, self._catalog = session, catalog
        self._launches = _Cache[Launch](lifetime=120)
        self._types = _Cache[InstanceType](lifetime=24 * 3600)

    def launch(self, asg: Json) -> Launch:
        if template := template_of(asg):
            field = "LaunchTemplateId" if template.get("LaunchTemplateId") else "LaunchTemplateName"
            which = field, template[field], template.get("Version") or "$Default"
            return self._launches.get(which, lambda: self._template(*which))
        name = asg.get("LaunchConfigurationName", "")
        return self._launches.get(name, lambda: self._configuration(name))

    def instance_type(self, name: str) -> InstanceType:
        if self._static:
            if name not in self._catalog:
                raise NotFound(f"the catalog has no type {name!r}; drop --aws-use-static-instance-list")
            return self._catalog[name]
        return self._types.get(name, lambda: self._describe_or_recall(name))

    def _describe_or_recall(self, name: str) -> InstanceType:
        """The catalog's answer is cached too, or every listing would sit out EC2's timeouts for each group."""
        try:
            return self._describe(name)
        except (Refused, TryLater, Unreachable) as error:
            if name in self._catalog:
                return self._catalog[name]
            if isinstance(error, NotFound):
                raise NotFound(f"EC2 knows no instance type {name!r}; correct the launch template") from error
            raise

    def _describe(self, name: str) -> InstanceType:
        found = self._session.read("ec2", "describe_instance_types", "InstanceTypes", InstanceTypes=[name])
        return decode_instance_type(_only(found, f"instance type {name}"))

    def _template(self, field: str, name: str, version: str) -> Launch:
        which: Json = {field: name}
        found = self._session.read(
            "ec2",
            "describe_launch_template_versions",
            "LaunchTemplateVersions",
            Versions=[version],
            **which,
        )
        only = _only(found, f"version {version} of launch template {name}")
        return decode_launch(only["LaunchTemplateData"], f"{only['LaunchTemplateId']}:{only['VersionNumber']}")

    def _configuration(self, name: str) -> Launch:
        found = self._session.read(
            "autoscaling",
            "describe_launch_configurations",
            "LaunchConfigurations",
            LaunchConfigurationNames=[name],
        )
        return decode_launch(_only(found, f"launch configuration {name}"), name)


def _only(found: list[Json], what: str) -> Json:
    if not found:
        raise NotFound(f"AWS has no {what}; point the group at one that exists")
    return found[0]
