"""Our parser of the listing, held to botocore's."""

import random
import re
from datetime import UTC, datetime

import botocore.session
import pytest

from tests.aws.actions import LIST
from tests.rig import replies
from trimtab.cloud.aws.fast_xml import parse_early
from trimtab.cloud.aws.session import Session
from trimtab.model.errors import Unreachable

OPERATION = botocore.session.Session().get_service_model("autoscaling").operation_model(LIST)
SCALARS = {
    "string": ["", " ", "a", "é" * 40, "</member><member>&"],
    "boolean": [True, False],
    "integer": [0, -1, 5000],
    "long": [1 << 40],
    "double": [0.5, 2.0],
    "timestamp": [datetime(2025, 1, 2, 3, 4, 5, 678000, UTC)],
}


def any_value(shape, rng):
    if shape.type_name == "structure":
        return {name: any_value(member, rng) for name, member in shape.members.items() if rng.random() < 0.8}
    if shape.type_name == "list":
        return [any_value(shape.member, rng) for _ in range(rng.randrange(3))]
    return rng.choice(SCALARS[shape.type_name])


def page(count, seed=0):
    rng, shape = random.Random(seed), OPERATION.output_shape.members["AutoScalingGroups"].member
    groups = [any_value(shape, rng) for _ in range(count)]
    return replies.encode("autoscaling", LIST, {"AutoScalingGroups": groups} | ({"NextToken": "2"} if seed else {}))


@pytest.mark.parametrize("count", [0, 1, 30])
def test_every_field_reads_as_botocore_reads_it(count):
    body = page(count, seed=count).replace("Response>", 'Response xmlns="urn:any">', 1)
    body = re.sub("<(member|AutoScalingGroups)>(?=<)", r"\n  <\1>\n  ", body).replace("<MinSize>", "<New/><MinSize>")
    parsed = {}
    parse_early(OPERATION, {"status_code": 200, "body": body.encode()}, parsed)
    assert parsed == replies.decode("autoscaling", LIST, body)


def test_the_listing_goes_through_it(front, monkeypatch):
    monkeypatch.setattr("botocore.parsers.BaseXMLResponseParser._handle_list", None)
    front.reply(LIST, page(3))
    assert len(Session().groups()) == 3


def test_a_listing_that_is_cut_short_never_reads_as_fewer_groups(front):
    body = page(30)
    front.reply(LIST, body[: body.rindex("</AutoScalingGroups>")])
    with pytest.raises(Unreachable):
        Session().groups()
