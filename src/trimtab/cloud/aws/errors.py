"""botocore's failures as the model's errors, whose type says whether a retry can help."""

from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions

from trimtab.cloud.aws.denials import Denied
from trimtab.model.credentials import without_password
from trimtab.model.errors import NotFound, Refused, TrimtabError, TryLater, Unreachable

_BUSY = (
    "Throttl",
    "RequestLimitExceeded",
    "RequestThrottled",
    "TooManyRequests",
    "ScalingActivityInProgress",
    "ResourceContention",
)
_DENIED = ("AccessDenied", "UnauthorizedOperation")
_BAD_CREDENTIALS = ("InvalidClientTokenId", "AuthFailure", "ExpiredToken", "SignatureDoesNotMatch")
_MISSING = ("NotFound", "InvalidInstanceType", "NonExistent", "DoesNotExist")


def iam_name(service: str, action: str) -> str:
    return f"{service}:{action.title().replace('_', '')}"


@contextmanager
def translated(service: str, action: str) -> Iterator[None]:
    name = iam_name(service, action)
    try:
        yield
    except exceptions.ClientError as error:
        raise _from_reply(name, error) from error
    except (exceptions.NoCredentialsError, exceptions.PartialCredentialsError) as error:
        raise Refused(
            "found no AWS credentials; give the pod an IAM role, or set AWS_PROFILE or both AWS_ACCESS_KEY_ID "
            "and AWS_SECRET_ACCESS_KEY"
        ) from error
    except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
        cause = without_password(str(error))
        raise Unreachable(f"cannot reach AWS ({cause}); check the network, AWS_REGION and AWS_ENDPOINT_URL") from error
    except TrimtabError:
        raise
    except Exception as error:  # botocore's parsers raise their own kinds for a reply that is not from AWS.
        cause = str(error).partition("\n")[0][:200]
        raise Unreachable(f"{name} failed ({cause}); check the credentials and AWS_ENDPOINT_URL") from error


def _from_reply(name: str, error: exceptions.ClientError) -> TrimtabError:
    details = error.response.get("Error", {})
    code, message = details.get("Code") or "", (details.get("Message") or "")[:300]
    if code.startswith(_BUSY):
        return TryLater(f"AWS is too busy for {name} ({code})")
    if error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500) >= 500:
        return Unreachable(f"{name} failed on AWS's side ({code})")
    if error.operation_name.startswith("AssumeRole"):  # The SDK's own call for credentials, which comes first.
        return Refused(f"AWS refused sts:{error.operation_name} ({code}); check the role's ARN and its trust policy")
    if code.startswith(_DENIED):
        return Denied(name)
    if code.startswith(_BAD_CREDENTIALS):
        return Refused(f"AWS rejected the credentials ({code}); renew them, or check the role")
    kind = NotFound if any(word in code for word in _MISSING) else Refused
    return kind(f"AWS refused {name}: {message or code}")
