"""Both ways to install give a program that works away from the checkout."""

import shutil
import subprocess
import sys
import venv

import pytest
import yaml

from tests.rig import objects
from tests.rig.environment import isolated
from tests.rig.tools import ROOT


def run(*command, cwd):
    # Under a git hook, these would point the copy's commands at the checkout's repository.
    env = {name: value for name, value in isolated(PYTHONPATH=None).items() if not name.startswith("GIT_")}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(directory):
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", directory, cwd=ROOT)
    return next(directory.glob("*.whl"))


def git_url(directory):
    """A repository of the tracked files as they are now, committed or not."""
    copy = directory / "repository"
    for name in run("git", "ls-files", "-z", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false")
    for arguments in (["init"], ["add", "."], ["commit", "--message=Copy"]):
        run(*git, *arguments, cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_demo_plan_and_run(rig, tmp_path, source):
    environment = tmp_path / "venv"
    venv.create(environment, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python", "--disable-pip-version-check")
    run(*pip, "install", "--no-compile", "--constraint", ROOT / "requirements-dev.txt", source(tmp_path), cwd=tmp_path)
    trimtab = environment / "bin/trimtab"

    assert "nvidia" in run(trimtab, "demo", cwd=tmp_path).lower()

    (tmp_path / "model.yaml").write_text(yaml.safe_dump(objects.deployment("model", 1, {"habana.ai/gaudi": 8})))
    assert "dl1.24xlarge" in run(trimtab, "plan", "-f", "model.yaml", cwd=tmp_path)

    rig.aws.create_group("amd", "g4ad.xlarge")
    rig.deploy("model", requests={"amd.com/gpu": 1})
    started = rig.trimtab(executable=trimtab)
    rig.wait_running(1)
    assert (started.stop(), rig.aws.sizes()) == (0, {"amd": 1})
