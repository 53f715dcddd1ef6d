import pytest
from hypothesis import given
from hypothesis import strategies as st

from trimtab.model.duration import format_duration, parse_duration
from trimtab.model.errors import BadInput
from trimtab.model.quantity import LARGEST, format_amount, parse_amount


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "1", 1000),
        ("cpu", "250m", 250),
        ("cpu", 0.1, 100),
        ("cpu", ".5", 500),
        ("cpu", "100001u", 101),
        ("cpu", "1n", 1),
        ("memory", "1.5Gi", 1610612736),
        ("memory", "6G", 6_000_000_000),
        ("memory", "12e6", 12_000_000),
        ("memory", "1E3", 1000),
        ("memory", "+1k", 1000),
        ("memory", "1500m", 2),
        ("memory", "1E", LARGEST),
        ("memory", "1e999", LARGEST),
    ],
)
def test_quantities(resource, text, amount):
    assert parse_amount(resource, text) == amount


@pytest.mark.parametrize("text", ["", "Gi", "1 Gi", "1GB", "1K", "1e", "-1", "1,5", "\u0663", "nan", "1e99999"])
def test_bad_quantities(text):
    with pytest.raises(BadInput):
        parse_amount("memory", text)


@given(st.sampled_from(["cpu", "memory", "hugepages-2Mi", "pods"]), st.integers(0, 1 << 24), st.integers(0, 30))
def test_a_printed_quantity_reads_back(resource, digits, shift):
    assert parse_amount(resource, format_amount(resource, digits << shift)) == digits << shift


@pytest.mark.parametrize(("text", "seconds"), [("0", 0), ("1h30m", 5400), ("1.5h", 5400), ("2m3s500ms", 123.5)])
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "10", "1d", "-5s", "1h 30m", "m", "1h30", "1m1ss", "11hm"])
def test_bad_durations(text):
    with pytest.raises(BadInput):
        parse_duration(text)


@given(st.integers(0, 10**7))
def test_a_printed_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@pytest.mark.parametrize("text", ["6G", "512M", "15625Mi", "6Gi", "1500Ki"])
def test_memory_is_written_as_people_write_it(text):
    assert format_amount("memory", parse_amount("memory", text)) == text
