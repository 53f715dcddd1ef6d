"""The IAM policy allows what the source calls, and nothing else."""

import ast
import json

import boto3

from tests.rig.helm import DEPLOY
from tests.rig.rbac import FULL_IAM
from tests.rig.tools import ROOT

STATEMENTS = json.loads((DEPLOY / "iam-policy.json").read_text())["Statement"]


def allowed(kind=""):
    return {action for each in STATEMENTS if each["Sid"].startswith(kind) for action in each["Action"]}


def called():
    """Every call to AWS starts with its service and its action, as literals."""
    services = set(boto3.Session().get_available_services())
    for path in (ROOT / "src/trimtab/cloud/aws").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            match node:
                case ast.Call(args=[ast.Constant(service), ast.Constant(action), *_]) if service in services:
                    yield f"{service}:{action.title().replace('_', '')}"


def test_the_policy_names_every_call_and_no_other():
    # Anyone may ask who they are.
    assert allowed() == set(called()) - {"sts:GetCallerIdentity"}


def test_nothing_is_required_that_cluster_autoscalers_policy_lacks():
    assert allowed("Required") <= FULL_IAM
