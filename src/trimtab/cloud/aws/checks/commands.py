"""Commands of the AWS CLI for `doctor` to offer. Names and tags are users' text, and stay text in them."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from trimtab.cloud.aws.tags import PREFIX
from trimtab.model.finding import command
from trimtab.model.frozen import NO_LABELS, NO_RESOURCES
from trimtab.model.quantity import format_amount
from trimtab.model.taint import Taint


def template_tags(
    resources: Mapping[str, int] = NO_RESOURCES, labels: Mapping[str, str] = NO_LABELS, taints: Iterable[Taint] = ()
) -> dict[str, str]:
    return (
        {f"{PREFIX}resources/{name}": format_amount(name, amount) for name, amount in sorted(resources.items())}
        | {f"{PREFIX}label/{key}": value for key, value in sorted(labels.items())}
        | {f"{PREFIX}taint/{taint.key}": f"{taint.value}:{taint.effect}" for taint in taints}
    )


class Commands(Struct, frozen=True):
    region: str

    def declare(
        self, group: str, resources: Mapping[str, int], labels: Mapping[str, str], taints: Sequence[Taint]
    ) -> str:
        return self.set_tags(group, template_tags(resources, labels, taints))

    def set_tags(self, group: str, tags: Mapping[str, str]) -> str:
        rows = {key: f',\n   "Value": {json.dumps(value)}, "PropagateAtLaunch": false' for key, value in tags.items()}
        return self._tags("create-or-update-tags", group, rows)

    def delete_tag(self, group: str, key: str) -> str:
        return self._tags("delete-tags", group, {key: ""})

    def processes(self, action: str, group: str, names: Iterable[str]) -> str:
        which = f"--auto-scaling-group-name={group}", "--scaling-processes", *names
        return command("aws", "autoscaling", f"{action}-processes", "--region", self.region, *which)

    def _tags(self, action: str, group: str, rows: Mapping[str, str]) -> str:
        # JSON, because the CLI's shorthand gives commas and brackets a meaning.
        start = f'\n  {{"ResourceId": {json.dumps(group)}, "ResourceType": "auto-scaling-group",\n   "Key": '
        listed = ",".join(f"{start}{json.dumps(key)}{rest}}}" for key, rest in rows.items())
        return (
            f"{command('aws', 'autoscaling', action, '--region', self.region, '--tags')} {shlex.quote(f'[{listed}]')}"
        )
