"""Which Kubernetes the cluster runs, for the few rules that differ between releases."""

import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress

from trimtab.kube.client.api import Api
from trimtab.model.commands import Input
from trimtab.model.errors import TrimtabError
from trimtab.model.objects import Release

_ASK_EVERY = 300


def read_release(api: Api) -> Release:
    """Some distributions add to the number, as in "34+"."""
    found = re.match(r"[0-9]{1,4}", str(api.get_object("/version").get("minor", "")))
    return Release(int(found.group()) if found else 0)


def follow_release(api: Api, submit: Callable[[Sequence[Input]], None], stop: threading.Event) -> None:
    """A control plane is upgraded under a running autoscaler."""
    while True:
        with suppress(TrimtabError):
            submit([read_release(api)])
        if stop.wait(_ASK_EVERY):
            return
