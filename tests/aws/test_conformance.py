import pytest

from tests.aws.groups import create_group
from trimtab.cloud.conformance import check_provider


@pytest.mark.parametrize("least", [0, 1])
def test_aws_keeps_the_rules_of_a_provider(aws, connect, least):
    create_group(aws, "cpu", "m5.large", {}, MinSize=least)
    check_provider(connect(), "cpu", wait=lambda: None)
