"""A real Prometheus on loopback, which scrapes one target and evaluates one rule file."""

from pathlib import Path
from typing import Any, Self

import httpx2
import yaml

from tests.rig import tools
from tests.rig.ports import LOOPBACK, free_port
from tests.rig.processes import Child

JOB = "trimtab"


class Prometheus:
    """A context manager. It waits five seconds before its first scrape, so start it early."""

    def __init__(self, directory: Path, target: str, rules: Path) -> None:
        address = f"{LOOPBACK}:{free_port()}"
        config = {
            "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
            "rule_files": [str(rules)],
            "scrape_configs": [{"job_name": JOB, "static_configs": [{"targets": [target.removeprefix("http://")]}]}],
        }
        (directory / "prometheus.yaml").write_text(yaml.safe_dump(config))
        self._command = [
            tools.binary("prometheus", tools.OPERATIONS),
            f"--config.file={directory / 'prometheus.yaml'}",
            f"--storage.tsdb.path={directory / 'tsdb'}",
            f"--web.listen-address={address}",
        ]
        self._log_file = directory / "prometheus.log"
        self._http = httpx2.Client(base_url=f"http://{address}", trust_env=False, timeout=30)

    def __enter__(self) -> Self:
        self._server = Child(self._command, self._log_file)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.kill()
        self._http.close()

    def wait_for(self, query: str) -> None:
        self._server.wait_until(lambda: self._is_ready() and self.query(query))

    def get(self, path: str, **params: str) -> Any:
        answer = self._http.get(f"/api/v1/{path}", params=params).json()
        assert answer["status"] == "success", f"{params}: {answer}"
        return answer["data"]

    def query(self, query: str) -> list[dict[str, Any]]:
        return self.get("query", query=query)["result"]

    def series(self, selector: str) -> list[dict[str, str]]:
        """All that were ever scraped, so that one slow scrape changes nothing."""
        return self.get("series", **{"match[]": selector})

    def _is_ready(self) -> bool:
        try:
            return self._http.get("/-/ready").is_success
        except httpx2.TransportError:
            return False
