import pytest

from maskwright.bench.workloads import WORKLOADS, new_schema, read_folder, select
from maskwright.errors import InvalidRequest


def test_the_public_names():
    assert " ".join(WORKLOADS) == (
        "unconstrained small-schema new-schema optional-8 optional-9 optional-64 optional-512 "
        "unbounded-array mixed regex choice grammar"
    )


def test_a_new_schema_never_repeats_though_its_prompt_does():
    first, second = new_schema(0), new_schema(0)
    assert first.prompt == second.prompt
    assert first.constraint != second.constraint


def test_a_selection_always_has_the_noise_row():
    assert list(select(["regex"], {"a.json": {}})) == ["unconstrained", "regex", "file:a.json"]
    assert select([], {}) == WORKLOADS


def test_an_unknown_workload_is_told_the_choices():
    with pytest.raises(InvalidRequest, match=r"no workload 'regexp'; choose from unconstrained, "):
        select(["regexp"], {})


@pytest.mark.parametrize("schema", [{"type": "wrong"}, {"$ref": "other.json"}])
def test_a_schema_that_cannot_judge_answers_is_named(schema):
    with pytest.raises(InvalidRequest, match=r"^a\.json: "):
        select([], {"a.json": schema})


def test_a_folder_is_read_as_people_save_it(tmp_path):
    (tmp_path / "a.JSON").write_text('{"enum": ["no"]}', encoding="utf-16")
    (tmp_path / "b.yaml").write_text("enum: [no]")
    (tmp_path / "c.json").write_text('{"name": "c", "schema": {"enum": ["no"]}}')
    (tmp_path / "README.md").write_text("Not a schema.")
    assert read_folder(tmp_path) == {name: {"enum": ["no"]} for name in ("a.JSON", "b.yaml", "c.json")}


def test_an_empty_folder_or_a_broken_file_is_named(tmp_path):
    with pytest.raises(InvalidRequest, match="holds no"):
        read_folder(tmp_path)
    (tmp_path / "broken.json").write_text("{")
    with pytest.raises(InvalidRequest, match=r"broken\.json"):
        read_folder(tmp_path)
