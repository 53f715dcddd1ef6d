"""No flag may be parsed and then ignored. A test module names the flags whose effect it checks in `COVERED`."""

import re
from importlib import import_module

from tests.builders import ROOT
from tests.flags.cases import RUN


def test_every_flag_has_a_test_of_its_effect():
    paths = [path for path in (ROOT / "tests").rglob("test_*.py") if re.search(r"^COVERED\b", path.read_text(), re.M)]
    modules = [import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)) for path in paths]
    covered = {name for module in modules for name in module.COVERED}
    flags = {flag.name for flag in RUN.flags if not flag.ignored}
    assert not flags - covered, f"no test of: {', '.join(sorted(flags - covered))}"
