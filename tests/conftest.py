"""What holds for every test: no way to a real cloud or cluster, and the same examples on each run."""

from hypothesis import settings

from tests.rig.environment import isolate

isolate()

settings.register_profile("trimtab", derandomize=True, deadline=None, database=None)
settings.load_profile("trimtab")
