"""AWS's replies on the wire, from and to the dicts that boto3 gives, by botocore's own description of each API."""

import json
from functools import cache
from xml.sax.saxutils import escape

import botocore.session
from botocore.parsers import create_parser

_XML_PROTOCOLS = {"autoscaling": "query", "ec2": "ec2"}


@cache
def _model(service):
    return botocore.session.Session().get_service_model(service)


def encode(service: str, action: str, reply: dict) -> str:
    if service not in _XML_PROTOCOLS:
        return json.dumps(reply)
    shape = _model(service).operation_model(action).output_shape
    body = _xml(shape, reply) if shape else ""
    if wrapper := shape and shape.serialization.get("resultWrapper"):
        body = _element(wrapper, body)
    return _element(f"{action}Response", body)


def decode(service: str, action: str, body: str) -> dict:
    shape = _model(service).operation_model(action).output_shape
    response = {"body": body.encode(), "headers": {}, "status_code": 200}
    reply = create_parser(_XML_PROTOCOLS[service]).parse(response, shape)
    del reply["ResponseMetadata"]
    return reply


def encode_error(service: str, code: str, message: str) -> str:
    if service not in _XML_PROTOCOLS:
        return json.dumps({"__type": code, "code": code, "message": message})
    error = _element("Error", _element("Code", code) + _element("Message", escape(message)))
    return _element("Response", _element("Errors", error)) if service == "ec2" else _element("ErrorResponse", error)


def _element(name, content):
    return f"<{name}>{content}</{name}>"


def _xml(shape, value):
    if shape.type_name == "structure":
        members = ((shape.members[name], name, each) for name, each in value.items())
        return "".join(_element(m.serialization.get("name", name), _xml(m, each)) for m, name, each in members)
    if shape.type_name == "list":
        name = shape.member.serialization.get("name", "member")
        return "".join(_element(name, _xml(shape.member, each)) for each in value)
    return str(value).lower() if shape.type_name == "boolean" else escape(str(value))
