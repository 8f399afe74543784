import pytest

from tests import surface

FIELD = {"properties": {"size": {"type": "integer", "default": 1, "enum": [1, 2]}}}


@pytest.fixture(scope="module")
def current():
    return surface.current()


@pytest.mark.parametrize("name", surface.NAMES)
def test_nothing_released_is_removed_or_changed(current, name):
    assert surface.lost(surface.recorded(name), current[name]) == []


@pytest.mark.parametrize("name", surface.NAMES)
def test_every_addition_is_recorded(current, name):
    assert surface.lost(current[name], surface.recorded(name)) == [], "run `make surface`"


@pytest.mark.parametrize(
    ("changed", "breaks"),
    [
        ({"properties": {}}, True),
        (FIELD | {"required": ["size"]}, True),
        ({"properties": {"size": {"type": "integer", "default": 2, "enum": [1, 2]}}}, True),
        ({"properties": {"size": {"type": "integer", "default": 1, "enum": [1]}}}, True),
        ({"properties": {"size": {"type": "integer", "default": 1, "enum": [3, 1, 2]}, "new": {}}}, False),
    ],
)
def test_what_counts_as_a_break(changed, breaks):
    assert bool(surface.lost(FIELD, changed)) == breaks
