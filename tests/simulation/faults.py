"""The faults of the APIs, of the process and of people. Each takes the run, and plain values."""

from tests.simulation.events import shake
from trimtab.model.node import Node
from trimtab.model.objects import Budget
from trimtab.model.pod import Pod

_KINDS = {"pods": Pod, "nodes": Node, "budgets": Budget}
SAVE, MARK, EVICT = "save_status", "mark_node", "evict"
RESIZE, TERMINATE = "set_desired_capacity", "terminate_instance_in_auto_scaling_group"
PROTECT = "set_instance_protection"
WRITES = SAVE, MARK, EVICT, RESIZE, TERMINATE, "release_node", "soft_taint", "steer", "write_note", PROTECT


def upon(run, write, delay, fault, *arguments):
    """The fault begins that long after trimtab's next such write."""

    def spring(*_):
        run.later(delay, fault, *arguments)
        return True

    run.wire.traps[write].append(spring)


def some_node(run, number):
    names = [name for name in run.cluster.nodes if (g := run.cloud.group_of(name)) and g.name in run.managed]
    return names[number % len(names)] if names else None


def after(run, seconds, action):
    run.upset(seconds)
    run.clock.after(seconds, action)


# Faults of the two APIs.


def errors(run, server, seconds, likelihood):
    run.upset(seconds)
    run.wire.outages[server] = run.clock.now + seconds, likelihood


def writes_fail(run, write, *codes):
    """Its next calls. An outage seldom gets as far as a write, since the read before it fails first."""
    run.wire.answers[write] += codes


def lost_replies(run, server, seconds):
    """Reads go through, and writes take effect and time out."""
    run.upset(seconds)
    run.wire.deaf_until[server] = run.clock.now + seconds


def slow_calls(run, seconds):
    run.upset(seconds)
    run.wire.slow_until = run.clock.now + seconds


def watch_stalls(run, kind, seconds):
    run.upset(seconds)
    run.process.watches.stall(_KINDS[kind], seconds)


def watch_expires(run, kind, seconds):
    run.upset(seconds)
    run.process.watches.expire(_KINDS[kind], seconds)


def aws_reads_lag(run, lag, seconds):
    run.cloud.lag = lag
    after(run, seconds, lambda: setattr(run.cloud, "lag", 0))


# Faults of the process.


def clock_jumps(run, by, seconds):
    """It is set right again after a while, or before the next process starts."""
    run.skew = by
    after(run, seconds, lambda: setattr(run, "skew", 0))


def lease_is_unreachable(run, seconds):
    run.upset(seconds)
    run.leases.away_until = run.clock.now + seconds


def freezes(run, seconds):
    """It stops dead, with commands still to send. A rival takes the Lease if that lapses."""
    run.process.frozen_until = run.clock.now + seconds
    after(run, seconds - 1, lambda: run.leases.offer_to(f"a rival at {run.clock.now}"))


def is_stopped(run):
    run.process.stop()


def is_killed(run):
    run.process.kill()


# What people do.


def person_resizes(run, group, change):
    if old := run.cloud.groups.get(group):
        shake(run)
        size = min(max(old.size + change, old.min_size), old.max_size)
        run.referee.meddle(group, size - old.size)
        run.cloud.set_desired_capacity(group, size)
        after(run, 30, lambda: shake(run))


def person_deletes(run, group):
    if group in run.cloud.groups:
        shake(run)
        run.cloud.delete(group)


def person_cordons(run, number):
    if (name := some_node(run, number)) and not run.cluster.nodes[name].cordoned:
        run.referee.their_cordons.add(name)
        run.cluster.change(run.cluster.nodes, name, cordoned=True)


def person_protects(run, number):
    if (name := some_node(run, number)) and name not in run.cloud.protected:
        run.referee.their_protection.add(name)
        run.cloud.protected |= {name}
