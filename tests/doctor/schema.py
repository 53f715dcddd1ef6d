import json

from tests import schemas


def checked(output):
    """The document, its findings as (code, subject), and each check's result."""
    document = schemas.check("doctor", json.loads(output))
    findings = {(each["code"], each["subject"]) for each in document["findings"]}
    return document, findings, {each["name"]: each["result"] for each in document["checks"]}
