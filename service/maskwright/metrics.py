"""The service's Prometheus metrics. No label takes a value that a caller can multiply without bound."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, disable_created_metrics
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

UNKNOWN = "(unknown)"
INLINE = "(inline)"
OTHER = "(other)"
SUBJECTS_PER_TENANT = 200

# Version 1 of the grammar report fixes these bounds.
MASK_BUCKETS = (5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 1e-2, 2.5e-2, 0.1, 1.0)
COMPILE_BUCKETS = (2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
REQUEST_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20, 40, 80, 160, 320, 640)

Labels = tuple[str, ...]
Readings = Callable[[], Iterable[tuple[Labels, float]]]


class MaskHistogram(Collector):
    """A histogram fed with counts, since the engine has already put each mask into its bucket."""

    def __init__(self) -> None:
        self._labelnames = ("model", "tenant", "subject")
        self._counts: dict[Labels, Sequence[int]] = {}
        self._sums: dict[Labels, float] = defaultdict(float)

    def add(self, labels: Labels, counts: Sequence[int], seconds: float) -> None:
        before = self._counts.get(labels)
        self._counts[labels] = list(map(int.__add__, before, counts)) if before else counts
        self._sums[labels] += seconds

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(
            "maskwright_grammar_mask_seconds",
            "Time the engine took to compute one token mask.",
            labels=self._labelnames,
        )
        bounds = [*map(floatToGoString, MASK_BUCKETS), "+Inf"]
        for labels, counts in self._counts.items():
            family.add_metric(labels, list(zip(bounds, accumulate(counts), strict=True)), self._sums[labels])
        yield family


class LiveGauge(Collector):
    """A gauge read at each scrape, so that a removed model or tenant leaves no stale series."""

    def __init__(self, name: str, meaning: str, labels: Labels, read: Readings) -> None:
        self._name, self._meaning, self._labelnames, self._read = name, meaning, labels, read

    def collect(self) -> Iterator[Metric]:
        family = GaugeMetricFamily(self._name, self._meaning, labels=self._labelnames)
        for labels, value in self._read():
            family.add_metric(labels, value)
        yield family


class Metrics:
    """Call a metric with its labels' values to get that series."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = CollectorRegistry(auto_describe=True)
        self._subjects: dict[str, set[str]] = defaultdict(set)
        ProcessCollector(registry=self.registry)

        who = ("model", "tenant")
        self.requests = self._counter("requests", "Inference requests.", *who, "route", "status")
        self.outputs = self._counter("outputs", "Choices, by final verdict.", *who, "subject", "verdict")
        self.retries = self._counter("retries", "Generations that were tried again.", *who, "reason")
        self.tokens = self._counter("tokens", "Tokens charged, retries included.", *who, "kind")
        self.forced_tokens = self._counter("forced_tokens", "Tokens that needed no decoding step.", *who)
        self.mask_errors = self._counter(
            "mask_errors", "Grammars that failed while generating.", *who, "subject", "cause"
        )
        self.quota_rejections = self._counter("quota_rejections", "Requests over a quota.", *who, "limit")
        self._plan_cache = self._counter("plan_cache", "Look-ups in the cache of plans.", "result")
        self._sandbox_kills = self._counter("sandbox_kills", "Sandbox workers that were replaced.", "reason")

        self.duration = self._histogram(
            "request_duration", "Time to the end of the reply.", REQUEST_BUCKETS, *who, "route"
        )
        self.first_token = self._histogram(
            "time_to_first_token", "Time to the first text of a stream.", REQUEST_BUCKETS, *who
        )
        self.compile = self._histogram(
            "grammar_compile", "Time to plan or compile a grammar.", COMPILE_BUCKETS, *who, "subject", "stage"
        )
        self.mask = MaskHistogram()
        self.registry.register(self.mask)

        for result in ("hit", "miss"):
            self._plan_cache(result)
        for reason in ("time", "memory", "crash"):
            self._sandbox_kills(reason)

    def gauge(self, name: str, meaning: str, labels: Labels, read: Readings) -> None:
        self.registry.register(LiveGauge(f"maskwright_{name}", meaning, labels, read))

    def subject_label(self, tenant: str, subject: str | None) -> str:
        if subject is None:
            return INLINE
        known = self._subjects[tenant]
        if len(known) < SUBJECTS_PER_TENANT:
            known.add(subject)
        return subject if subject in known else OTHER

    def planner_event(self, name: str, seconds: float) -> None:
        kind, _, detail = name.partition("_")
        if kind == "plan":
            self.compile("", "", "", "plan").observe(seconds)
        else:
            (self._plan_cache if kind == "cache" else self._sandbox_kills)(detail).inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Callable[..., Counter]:
        # The library's own look-up checks the labels and takes a lock each time.
        return cache(Counter(f"maskwright_{name}_total", meaning, labels, registry=self.registry).labels)

    def _histogram(
        self, name: str, meaning: str, buckets: Sequence[float], *labels: str
    ) -> Callable[..., Histogram]:
        full_name = f"maskwright_{name}_seconds"
        return cache(Histogram(full_name, meaning, labels, registry=self.registry, buckets=buckets).labels)
