"""What people and programs read: text, JSON, logs and metrics, all derived from plans and notices."""

from typing import Any

Json = dict[str, Any]
