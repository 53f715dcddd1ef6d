"""Both ways to install give a program that works away from the checkout."""

import re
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
    env["PIP_COMPILE"] = "false"  # Most of an install's time.
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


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


def from_git_url(directory):
    environment = directory / "venv"
    venv.create(environment, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", environment / "bin/python", "--disable-pip-version-check")
    run(*pip, "install", "--constraint", ROOT / "requirements-dev.txt", git_url(directory), cwd=directory)
    return environment / "bin/trimtab", environment / "bin/cluster-autoscaler"


def as_in_the_image(root):
    """Follows the Dockerfile's COPY and RUN lines in a folder, since a test cannot count on a container engine."""
    lines = (ROOT / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    steps = [line.split(maxsplit=1) for line in lines if line[:1].isupper()]
    context = (ROOT / ".dockerignore").read_text().split()
    for instruction, rest in steps:
        if instruction == "COPY":
            *sources, target = rest.split()
            assert {f"!{each}" for each in sources} <= set(context)
            (root / target[: target.rindex("/")]).mkdir(exist_ok=True)
            run("cp", "-R", *sources, root / target, cwd=ROOT)
        elif instruction == "RUN":
            run("sh", "-c", f'python() {{ "$0" "$@"; }}; {rest}', sys.executable, cwd=root)
    settings = dict(steps)
    assert (settings["WORKDIR"], settings["USER"]) == ("/", "65532:65532")
    first_on_path = re.search("PATH=/([^:]+):", settings["ENV"])[1]
    return root / first_on_path / "trimtab", root / "cluster-autoscaler"


@pytest.mark.parametrize("install", [as_in_the_image, from_git_url])
def test_an_installed_copy_runs_demo_plan_and_the_controller(rig, tmp_path, install):
    trimtab, cluster_autoscaler = install(tmp_path)

    assert "nvidia" in run(trimtab, "demo", cwd=tmp_path).lower()

    (tmp_path / "model.yaml").write_text(yaml.safe_dump(objects.deployment("model", 1, {"habana.ai/gaudi": 8})))
    assert "dl1.24xlarge" in run(trimtab, "plan", "-f", "model.yaml", cwd=tmp_path)

    rig.aws.create_group("amd", "g4ad.xlarge")
    rig.deploy("model", requests={"amd.com/gpu": 1})
    started = rig.trimtab(executable=cluster_autoscaler, command=None)
    rig.wait_running(1)
    assert (started.stop(), rig.aws.sizes()) == (0, {"amd": 1})
