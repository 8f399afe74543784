"""The examples in the docs, run as they stand."""

import os
import re
import subprocess

import httpx
import openai
import pydantic
import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient

from tests.support.control import ADMIN_TOKEN, Team
from tests.support.programs import REPOSITORY
from tests.support.service import serving


class Person(pydantic.BaseModel):
    name: str


@pytest.fixture(scope="module")
def service(tmp_path_factory, engine):
    flags, env = ["--engine", f"extractor={engine.url}"], {"MASKWRIGHT_ADMIN_TOKEN": ADMIN_TOKEN}
    with serving(tmp_path_factory.mktemp("docs"), *flags, env=env) as service:
        yield service


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (REPOSITORY / "docs" / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize(("page", "shown"), [("registry.md", '"person@1"'), ("tenants.md", "total_tokens")])
def test_every_curl_succeeds(service, page, shown):
    variables = {"URL": service.url, "KEY": Team.create(service).key, "ADMIN_TOKEN": ADMIN_TOKEN}
    commands = "".join(['curl() { command curl --fail-with-body "$@"; }\n', *examples(page, "sh")])
    run = subprocess.run(["sh", "-ec", commands], env=os.environ | variables, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    assert shown in run.stdout


def test_the_python_examples_register_a_model_and_find_it(service):
    names = {"url": service.url, "key": Team.create(service).key, "Person": Person}
    names |= {"httpx": httpx, "openai": openai, "SchemaRegistryClient": SchemaRegistryClient}
    exec("".join(examples("registry.md", "python")), names)
    assert names["client"].get_subjects() == ["person"]
