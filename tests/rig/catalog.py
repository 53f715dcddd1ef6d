"""`make catalog`: regenerate the bundled instance catalog from moto's copy of EC2's answers."""

import subprocess
import sys
import tempfile
from pathlib import Path

from tests.rig.aws import Aws
from tests.rig.environment import isolate
from tests.rig.tools import ROOT, TRIMTAB

CATALOG = "src/trimtab/cloud/aws/catalog.jsonl"


def main() -> int:
    isolate()
    with tempfile.TemporaryDirectory() as directory, Aws(Path(directory)) as aws:
        command = [TRIMTAB, "catalog", "--refresh", "--catalog", CATALOG]
        return subprocess.run(command, cwd=ROOT, env=aws.environment(), check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
