from maskwright.metrics import SUBJECTS_PER_TENANT, Metrics


def test_mask_counts_add_up_to_a_cumulative_histogram():
    metrics, labels = Metrics(), {"model": "m", "tenant": "t", "subject": "s"}
    metrics.mask.add(("m", "t", "s"), [1, 2] + [0] * 13, 0.25)
    metrics.mask.add(("m", "t", "s"), [0, 1] + [0] * 12 + [1], 2)

    def value(suffix, **more):
        return metrics.registry.get_sample_value(f"maskwright_grammar_mask_seconds_{suffix}", labels | more)

    assert [value("bucket", le=le) for le in ("5e-06", "1e-05", "1.0", "+Inf")] == [1, 4, 4, 5]
    assert (value("count"), value("sum")) == (5, 2.25)


def test_a_tenant_cannot_multiply_subject_labels_or_use_up_anothers():
    metrics = Metrics()
    labels = {metrics.subject_label("greedy", f"s{i}") for i in range(SUBJECTS_PER_TENANT * 3)}
    assert len(labels) == SUBJECTS_PER_TENANT + 1
    assert metrics.subject_label("greedy", "s0") == "s0"
    assert metrics.subject_label("modest", "invoice") == "invoice"
