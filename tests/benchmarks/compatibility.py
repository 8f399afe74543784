"""How often, and how fast, everyday edits to real schemas get a decided verdict.

    python -m tests.benchmarks.compatibility CORPUS.jsonl.gz [--every 10]

Each line of the corpus has a `name` and a `schema`.
"""

import argparse
import gzip
import json
import statistics
import time
from collections import Counter, defaultdict
from itertools import islice

from maskwright.grammar.compatibility import compare
from maskwright.grammar.limits import Limits
from maskwright.grammar.model import Constraint, Style
from maskwright.grammar.planning import make_plan


def edits(schema):
    properties, required = schema["properties"], schema.get("required", [])
    yield "edit the description", {**schema, "description": "Edited."}
    added = {**schema, "properties": {**properties, "added": {"type": "string"}}}
    yield "add an optional field", added
    yield "add a required field", {**added, "required": [*required, "added"]}
    if required:
        yield "make a field optional", {**schema, "required": required[1:]}
    yield (
        "change a field's type",
        {**schema, "properties": {**properties, next(iter(properties)): {"type": "null"}}},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--every", type=int, default=10)
    arguments = parser.parse_args()

    verdicts, seconds = defaultdict(Counter), []
    with gzip.open(arguments.corpus) as lines:
        for entry in map(json.loads, islice(lines, 0, None, arguments.every)):
            schema = entry["schema"]
            old = Constraint("json", json.dumps(schema))
            if not schema.get("properties") or make_plan(old, Style(), Limits()).enforcement == "refused":
                continue
            for name, edited in edits(schema):
                started = time.process_time()
                found = compare(Constraint("json", json.dumps(edited)), old, "FULL")
                seconds.append(time.process_time() - started)
                verdict = (
                    "broken" if any(one.example for one in found) else "unproved" if found else "compatible"
                )
                verdicts[name][verdict] += 1
                if verdict == "unproved" or seconds[-1] > 2:
                    print(f"{entry['name']}: {name}: {verdict} in {seconds[-1]:.2f} s")

    for name, counts in verdicts.items():
        print(f"{name:24} {1 - counts['unproved'] / counts.total():7.1%} decided  {dict(counts)}")
    milliseconds = [1000 * cut for cut in statistics.quantiles(seconds, n=100)]
    print(f"{len(seconds)} pairs at FULL: median {milliseconds[49]:.1f} ms, p99 {milliseconds[98]:.0f} ms")


if __name__ == "__main__":
    main()
