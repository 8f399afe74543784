import subprocess

from tests.support.programs import REPOSITORY, conda


def test_github_workflows_pass_actionlint():
    tools = conda("actionlint=1.7", "shellcheck")
    workflows = sorted((REPOSITORY / ".github/workflows").glob("*.yml"))
    assert workflows

    command = [tools / "actionlint", "-shellcheck", tools / "shellcheck", *workflows]
    done = subprocess.run(command, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
