import json

import jsonschema

from tests.builders import ROOT

SCHEMA = json.loads((ROOT / "docs/doctor.schema.json").read_text())


def checked(output):
    """The document, its findings as (code, subject), and each check's result."""
    document = json.loads(output)
    jsonschema.validate(document, SCHEMA)
    findings = {(each["code"], each["subject"]) for each in document["findings"]}
    return document, findings, {each["name"]: each["result"] for each in document["checks"]}
