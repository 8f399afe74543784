"""schemathesis against the whole service's OpenAPI document."""

import os
import subprocess
import sys
from pathlib import Path

from tests.support.control import ADMIN, ADMIN_TOKEN, ok, record

# Most requests name things that exist, so that they get past the first 404.
CONFIG = """
[dictionaries]
tenants = { values = ["billing", "default"] }
subjects = { values = ["invoice"] }
models = { values = ["scripted"] }

[parameters]
"path.name" = { dictionary = "tenants", probability = 0.6 }
"path.subject" = { dictionary = "subjects", probability = 0.6 }
"body.model" = { dictionary = "models", probability = 0.9 }
"""


def test_no_generated_request_gets_a_5xx_or_an_undocumented_body(tmp_path, service):
    ok(service.http.put("/admin/tenants/billing", headers=ADMIN))
    ok(service.http.post("/subjects/invoice/versions", json=record("total"), headers=ADMIN))
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    options = {
        "header": f"Authorization: Bearer {ADMIN_TOKEN}",
        "checks": "not_a_server_error,response_schema_conformance",
        "phases": "examples,fuzzing",
        "max-examples": os.environ.get("MASKWRIGHT_TEST_EXAMPLES", "10"),
        "seed": "1",
        "generation-database": "none",
        "suppress-health-check": "all",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{service.url}/openapi.json"]
    command += [f"--{name}={value}" for name, value in options.items()]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    operations = sum(map(len, ok(service.http.get("/openapi.json"))["paths"].values()))
    assert f"Tested: {operations}" in run.stdout
    assert "Traceback" not in service.log.read_text()
