"""A small Kubernetes client: paths in, JSON out. It shares no code with the client under test."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2

Json = dict[str, Any]


class ApiError(Exception):
    def __init__(self, response: httpx2.Response) -> None:
        request = response.request
        super().__init__(f"{request.method} {request.url.path}: {response.status_code} {response.text}")
        self.status = response.status_code


@contextmanager
def ignoring_races() -> Iterator[None]:
    """Give up quietly if someone else has changed or deleted the object."""
    try:
        yield
    except ApiError as error:
        if error.status not in (404, 409):
            raise


class Kube:
    def __init__(self, url: str, authority: Path, token: str) -> None:
        self.http = httpx2.Client(
            base_url=url,
            verify=ssl.create_default_context(cafile=authority),
            headers={"Authorization": f"Bearer {token}"},
            timeout=30,
            trust_env=False,
        )

    def get(self, path: str, **params: str) -> Json:
        return self._request("GET", path, params=params)

    def find(self, path: str) -> Json | None:
        """Like `get`, but None if there is no such object."""
        return self._unless_absent("GET", path)

    def list(self, path: str, **params: str) -> list[Json]:
        # Some kinds leave the field out when there are none.
        return self.get(path, **params).get("items") or []

    def create(self, path: str, body: Json) -> Json:
        return self._request("POST", path, json=body)

    def update(self, path: str, body: Json) -> Json:
        return self._request("PUT", path, json=body)

    def patch(self, path: str, body: Any, kind: str = "merge") -> Json:
        """`kind` is merge, strategic-merge or json."""
        return self._request("PATCH", path, json=body, headers={"Content-Type": f"application/{kind}-patch+json"})

    def delete(self, path: str, **options: Any) -> Json | None:
        """Delete an object or a collection, with these DeleteOptions. None if it was already gone."""
        return self._unless_absent("DELETE", path, json=options)

    def close(self) -> None:
        self.http.close()

    def _request(self, method: str, path: str, **arguments: Any) -> Json:
        response = self.http.request(method, path, **arguments)
        if response.is_error:
            raise ApiError(response)
        return response.json()

    def _unless_absent(self, method: str, path: str, **arguments: Any) -> Json | None:
        try:
            return self._request(method, path, **arguments)
        except ApiError as error:
            if error.status != 404:
                raise
            return None
