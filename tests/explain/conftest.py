from tests.cli.conftest import saved, trimtab  # noqa: F401
