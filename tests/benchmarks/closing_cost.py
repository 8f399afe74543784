"""What closing costs for each character, as an answer grows, and how much of real documents it can follow.

    python -m tests.benchmarks.closing_cost [CORPUS.jsonl.gz] [--every 10]

Each line of the corpus has a `schema`, and a list of `valid` documents.
"""

import argparse
import gzip
import json
import time
from collections import Counter
from itertools import islice

from maskwright.grammar.closing import Closer
from maskwright.grammar.limits import Limits
from maskwright.grammar.model import Constraint, Style
from maskwright.grammar.planning import make_plan
from maskwright.grammar.validation import validate
from tests.support.closing import close_document

LINE = {
    "type": "object",
    "properties": {"article": {"type": "string"}, "count": {"type": "integer"}, "paid": {"type": "boolean"}},
    "required": ["article", "count"],
}
LINES = {"type": "object", "properties": {"lines": {"type": "array", "items": LINE}}, "required": ["lines"]}


def plan_of(schema):
    return make_plan(Constraint("json", json.dumps(schema)), Style(), Limits())


def seconds_a_character(plan, count):
    text = json.dumps(
        {"lines": [{"article": f"Article {n}", "count": n, "paid": True} for n in range(count)]}
    )
    closer, started = Closer(plan), time.process_time()
    for start in range(0, len(text), 4):
        closer.feed(text[start : start + 4])
    return (time.process_time() - started) / len(text)


def cut_corpus(path, every):
    counts = Counter()
    with gzip.open(path) as lines:
        for entry in map(json.loads, islice(lines, 0, None, every)):
            plan = plan_of(entry["schema"])
            texts = map(json.dumps, entry["valid"] if plan.constraint else ())
            for text in (text for text in texts if validate(plan.source, text) is None):
                whole = close_document(plan, text + " ") == (text, "")
                counts["documents followed to the end" if whole else "documents given up on"] += 1
                for tenth in (3, 6, 9):
                    closed = close_document(plan, text[: len(text) * tenth // 10])
                    invalid = closed and validate(plan.source, closed[0])
                    counts[
                        f"cuts {'closed but invalid' if invalid else 'closed' if closed else 'truncated'}"
                    ] += 1
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?")
    parser.add_argument("--every", type=int, default=10)
    arguments = parser.parse_args()

    plan = plan_of(LINES)
    short, long = (min(seconds_a_character(plan, count) for _ in range(3)) for count in (100, 5000))
    print(f"{long * 1e6:.1f} us a character; an answer 50 times as long costs {long / short:.2f}x for each")
    if arguments.corpus:
        print(dict(cut_corpus(arguments.corpus, arguments.every)))


if __name__ == "__main__":
    main()
