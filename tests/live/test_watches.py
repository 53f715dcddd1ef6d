"""The caches follow the real API server through pages, quiet spells and restarts."""

import itertools
import threading
from contextlib import contextmanager

from tests.rig.waiting import wait_for
from trimtab.kube.client import api
from trimtab.kube.client.bulk import BulkClient
from trimtab.kube.client.config import load_config
from trimtab.kube.codec.kinds import NODE
from trimtab.kube.watch import Watcher
from trimtab.model.commands import WatchState
from trimtab.model.objects import Drop, Put, Replace


class Mirror(api.Api):
    """What a watcher of nodes has reported, and the versions that it watched from."""

    def __init__(self, rig, **watch_options):
        super().__init__(load_config(str(rig.kubeconfig)), client=BulkClient)
        self.watcher = Watcher(self, NODE, self._receive)
        self.names, self.versions, self.listings, self.live = set(), [], 0, False
        self._watch_options = watch_options

    def stream(self, path, params, timeout):
        self.versions.append(int(params["resourceVersion"]))
        return super().stream(path, params | self._watch_options, timeout)

    @contextmanager
    def following(self):
        stop = threading.Event()
        threading.Thread(target=self.watcher.run, args=(stop,), daemon=True).start()
        try:
            yield
        finally:
            stop.set()

    def _receive(self, news):
        for each in news:
            match each:
                case Replace(_, objects):
                    self.listings += 1
                    self.names = {node.key for node in objects}
                case Put(node):
                    self.names = self.names | {node.key}
                case Drop(_, key):
                    self.names = self.names - {key}
                case WatchState(_, live):
                    self.live = live


def add_node(rig, name):
    rig.kube.create("/api/v1/nodes", {"metadata": {"name": name}})


def test_a_list_of_several_pages_is_followed_by_its_changes(rig, monkeypatch):
    monkeypatch.setattr(api, "PAGE_SIZE", 2)
    for name in "abcde":
        add_node(rig, name)
    mirror = Mirror(rig)
    assert [len(page.items) for page in mirror.pages(NODE.path())] == [2, 2, 1]

    with mirror.following():
        wait_for(lambda: mirror.names == set("abcde"), "the listing")
        add_node(rig, "f")
        rig.kube.delete("/api/v1/nodes/a")
        wait_for(lambda: mirror.names == set("bcdef"), "the changes")

    assert (mirror.listings, mirror.live) == (1, True)


def test_bookmarks_move_a_quiet_watch_forward(rig):
    # The selector hides every change. The server sends a bookmark two seconds before a watch ends.
    mirror = Mirror(rig, labelSelector="no-such-label", timeoutSeconds=3)
    mirror.watcher.list_all()
    numbers = itertools.count()

    def has_moved():
        # Only a change made while the watch is open earns a bookmark.
        add_node(rig, f"hidden-{next(numbers)}")
        return len(set(mirror.versions)) > 1

    with mirror.following():
        wait_for(has_moved, "a watch from the bookmark")

    assert (mirror.listings, mirror.names) == (1, set())


def test_after_a_restart_of_the_api_server_watches_relist_and_scaling_goes_on(rig):
    rig.aws.create_group("cpu", "m5.large")
    patient = ("--leader-elect-lease-duration=3m", "--leader-elect-renew-deadline=2m")
    trimtab = rig.trimtab(*patient)
    trimtab.wait_loops(1)
    # This one sleeps through two changes. The new server has no history, so it answers 410.
    add_node(rig, "gone")
    mirror = Mirror(rig)
    mirror.watcher.list_all()
    rig.kube.delete("/api/v1/nodes/gone")
    add_node(rig, "new")

    rig.control_plane.restart_api_server()

    with mirror.following():
        wait_for(lambda: mirror.names == {"new"} and mirror.live, "the cache to catch up")
    assert mirror.listings == 2

    rig.deploy("web")
    rig.wait_running(1)
    trimtab.wait_loops()
    assert rig.aws.sizes() == {"cpu": 1}
    assert trimtab.logged(msg="not scaling for now")
    assert trimtab.logged(msg="scaling again")
