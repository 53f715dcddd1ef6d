"""Parsing the one large reply that is read every few seconds: the listing of Auto Scaling groups.

botocore consults the API's description anew for every element, which for 5,000 instances takes most of a second that
the loop needs. Here that description is turned into functions first. The result is the same.
"""

from collections.abc import Callable
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, ParseError, TreeBuilder, XMLParser

_RESULT, _GROUPS = "DescribeAutoScalingGroupsResult", "AutoScalingGroups"
_CHUNK = 1 << 13
"""Bytes. Other threads get a turn only between two of these."""

_Reader = Callable[[Element], Any]
_SCALARS: dict[str, _Reader] = {
    "string": lambda element: element.text or "",
    "boolean": lambda element: element.text == "true",
    "integer": lambda element: int(element.text or ""),
    "long": lambda element: int(element.text or ""),
    "double": lambda element: float(element.text or ""),
    "timestamp": lambda element: datetime.fromisoformat(element.text or ""),
}


def parse_early(
    operation_model: Any, response_dict: dict[str, Any], customized_response_dict: dict[str, Any], **_: Any
) -> None:
    """For botocore's `before-parse` event. Errors, and whatever else is unexpected, are left to botocore."""
    if response_dict["status_code"] != 200:
        return
    try:
        customized_response_dict |= _parse(response_dict["body"], operation_model.output_shape)
    except (ParseError, LookupError, ValueError, RecursionError):
        return
    response_dict["body"] = f"<Response><{_RESULT}/></Response>".encode()


def _parse(body: bytes, shape: Any) -> dict[str, Any]:
    """Each group's elements are dropped as soon as it is whole. A whole page of them would set off the garbage
    collector, which stops every thread."""
    builder = TreeBuilder()
    document = builder.start("document", {})  # A parent of our own is the only way to see a tree while it grows.
    parser, read_group = XMLParser(target=builder, encoding="utf-8"), _reader(shape.members[_GROUPS].member)
    groups: list[Any] = []
    for start in range(0, len(body), _CHUNK):
        parser.feed(body[start : start + _CHUNK])
        for listed in document.findall(f"*/{{*}}{_RESULT}/{{*}}{_GROUPS}"):
            groups += map(read_group, listed[:-1])
            del listed[:-1]
    parser.close()
    [result] = document.findall(f"*/{{*}}{_RESULT}")
    rest = _reader(shape)(result)
    return {**rest, _GROUPS: groups + rest[_GROUPS]}


def _reader(shape: Any) -> _Reader:
    if shape.type_name == "list":
        read_item = _reader(shape.member)
        return lambda element: [read_item(child) for child in element]
    if shape.type_name != "structure":
        return _SCALARS[shape.type_name]
    members = {each.serialization.get("name", name): (name, _reader(each)) for name, each in shape.members.items()}

    def read_structure(element: Element) -> dict[str, Any]:
        fields = {}
        for child in element:
            if member := members.get(child.tag.rpartition("}")[2]):
                name, read = member  # The description's own string, so that all entries share their keys.
                fields[name] = read(child)
        return fields

    return read_structure
