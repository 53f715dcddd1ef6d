"""`python -m tests.rig.moto_server PORT`: moto on loopback, with the instance types that it dropped.

A call signed with the key of an IAM user is held to that user's policy. The rig's own key may do anything.
"""

import gc
import gzip
import io
import json
import logging
import sys
import threading
from contextlib import nullcontext
from functools import cache

from moto.core import DEFAULT_ACCOUNT_ID, enable_iam_authentication
from moto.ec2.models import amis
from moto.ec2.models.instance_types import INSTANCE_TYPES, InstanceType, InstanceTypeBackend
from moto.iam.access_control import IAMPolicy, IAMUserAccessKey, PermissionResult
from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from tests.rig.aws import ARM_IMAGE, X86_IMAGE
from tests.rig.ports import LOOPBACK
from tests.rig.tools import OLD_INSTANCE_TYPES


def add_old_instance_types() -> None:
    old = json.loads(gzip.decompress(OLD_INSTANCE_TYPES.read_bytes()))
    for name in sorted(old.keys() - INSTANCE_TYPES.keys()):
        INSTANCE_TYPES[name] = old[name]
        InstanceTypeBackend.instance_types.append(InstanceType(name))


def keep_only_our_images() -> None:
    """moto would make over a thousand afresh for each test."""
    load, ours = amis.load_resource, (X86_IMAGE, ARM_IMAGE)
    amis.load_resource = cache(lambda path: [each for each in load(path) if each["ami_id"] in ours])
    amis.AMIS[:] = amis.load_resource("ec2/resources/amis.json")


def _is_user(key: str) -> bool:
    return key.startswith("AKIA")


def _allows(key: str, action: str) -> bool:
    if not _is_user(key):
        return True
    policies = IAMUserAccessKey(DEFAULT_ACCOUNT_ID, "aws", key, {}).collect_policies()
    return any(IAMPolicy(each).is_action_permitted(action) is PermissionResult.PERMITTED for each in policies)


def _stand_in(request: Request, key: str) -> Response | None:
    """The reply to a call that moto lacks and every trimtab makes. EC2's denials moto can give itself."""
    if request.headers.get("X-Amz-Target", "").endswith(".GetProducts"):
        allowed = _allows(key, "pricing:GetProducts")
        return Response('{"PriceList": []}') if allowed else Response('{"__type": "AccessDeniedException"}', 400)
    action = "DescribeCapacityReservations"
    if request.get_data().startswith(f"Action={action}&".encode()) and _allows(key, f"ec2:{action}"):
        return Response(f"<{action}Response><capacityReservationSet/></{action}Response>")
    return None


class Server:
    def __init__(self) -> None:
        self._moto = DomainDispatcherApplication(create_backend_app)
        self._lock = threading.Lock()
        self._instance_types: dict[tuple[str, bytes], Response] = {}

    def __call__(self, environ, start_response):
        request = Request(environ)
        body = request.get_data()
        key = request.headers.get("Authorization", "").partition("Credential=")[2].partition("/")[0]
        environ["wsgi.input"] = io.BytesIO(body)
        # moto has no locks: two resizes at once both launch, and a read can see half of a write.
        with self._lock, enable_iam_authentication() if _is_user(key) else nullcontext():
            known = _stand_in(request, key) or self._instance_types.get((key, body))
            response = known or Response.from_app(self._moto, environ, buffered=True)
            # The list takes seconds to render and never changes, and each trimtab asks for it at start.
            if body.startswith(b"Action=DescribeInstanceTypes&"):
                self._instance_types[key, body] = response
        return response(environ, start_response)


def main(port: str) -> None:
    add_old_instance_types()
    keep_only_our_images()
    gc.freeze()  # moto's tables are large, and never garbage.
    # The kubelet's polling would bury the errors under a line for each request.
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    make_server(LOOPBACK, int(port), Server(), threaded=True).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
