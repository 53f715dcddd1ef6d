"""HTML pages. Each is one self-contained document, and whatever a template prints is escaped."""

import functools
import secrets
from typing import TYPE_CHECKING

from trimtab.report.words import counted, per_hour, printable

if TYPE_CHECKING:
    from jinja2 import Environment


def render(template: str, **context: object) -> str:
    """A template from `pages/`. A script runs only if it carries `nonce="{{ nonce }}"`."""
    return _environment().get_template(template).render(nonce=secrets.token_urlsafe(), **context)


@functools.cache
def _environment() -> "Environment":
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("trimtab.report", "pages"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(counted=counted, per_hour=per_hour, printable=printable, thousands="{:,}".format)
    return environment
