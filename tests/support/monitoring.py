"""Prometheus, promtool, and the dashboards read as Grafana would read them."""

import contextlib
import json
import re
import string
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from tests.support.debian import debian
from tests.support.programs import REPOSITORY, free_port, running, wait_until

RULES = REPOSITORY / "charts" / "maskwright" / "alerts" / "rules.yaml"
DASHBOARDS = {path.name: json.loads(path.read_text()) for path in REPOSITORY.glob("dashboards/*.json")}
PANELS = {
    f"{board['title'].removeprefix('Maskwright / ')}: {panel['title']}": panel
    for board in DASHBOARDS.values()
    for panel in board["panels"]
    if panel["type"] != "row"
}
FILTERS = dict.fromkeys(("namespace", "model", "tenant", "subject"), ".*")
WINDOWS = {"__rate_interval": "5m", "__interval": "1m", "__range": "1h"}


def interpolate(query, **variables):
    return string.Template(query).substitute(FILTERS | WINDOWS | variables)


def program(name):
    return debian("prometheus", "promtool") / "usr" / "bin" / name


def promtool(*arguments):
    done = subprocess.run([program("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def promtool_test(folder, series, rules=RULES, **expectations):
    """Run one promtool test over `series`, which has a sample a minute."""
    inputs = [{"series": name, "values": values} for name, values in series.items()]
    path = folder / "test.json"
    path.write_text(
        json.dumps({"rule_files": [str(rules)], "tests": [{"input_series": inputs, **expectations}]})
    )
    promtool("test", "rules", path)


class Prometheus:
    def __init__(self, url):
        self.url = url

    def get(self, path, **parameters):
        try:
            with urllib.request.urlopen(
                f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
            ) as reply:
                return json.load(reply)["data"]
        except urllib.error.HTTPError as error:
            if error.code in (400, 422):
                raise AssertionError(error.read().decode()) from None
            raise

    def query(self, expression):
        """Each series of the answer as (labels, value)."""
        return [
            (row["metric"], float(row["value"][1])) for row in self.get("query", query=expression)["result"]
        ]

    def panel(self, title, **variables):
        """What each of a panel's queries returns now."""
        return [self.query(interpolate(target["expr"], **variables)) for target in PANELS[title]["targets"]]

    def label_values(self, query):
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", interpolate(query)).groups()
        return self.get(f"label/{label}/values", **{"match[]": selector})


@contextlib.contextmanager
def scraping(folder, urls, labels):
    """A Prometheus that scrapes each job's URL, and evaluates our rules, every second."""
    jobs = [
        {
            "job_name": job,
            "static_configs": [{"targets": [urllib.parse.urlsplit(url).netloc], "labels": labels}],
        }
        for job, url in urls.items()
    ]
    config = folder / "prometheus.json"
    every_second = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config.write_text(
        json.dumps({"global": every_second, "rule_files": [str(RULES)], "scrape_configs": jobs})
    )
    address = f"127.0.0.1:{free_port()}"
    command = [
        program("prometheus"),
        f"--config.file={config}",
        f"--storage.tsdb.path={folder / 'samples'}",
        f"--web.listen-address={address}",
    ]
    with running(command, folder / "prometheus.log"):
        prometheus = Prometheus(f"http://{address}")
        wait_until(lambda: len(prometheus.query("up == 1")) == len(jobs), "a scrape of every target")
        yield prometheus
