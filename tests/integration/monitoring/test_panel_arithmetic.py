"""The committed panels' queries on made-up series, a sample a minute, where the right figure is known."""

import pytest

from tests.support.monitoring import PANELS, interpolate, promtool_test

ERRORS = 'maskwright_mask_errors_total{model="m", tenant="t", subject="s", cause="dead_end"}'
WHOSE = 'model="m", tenant="t", subject="s"'


def shows(folder, title, series, by_minute, labels="{}", **variables):
    """The panel shows these values at these minutes, with None for no data."""
    expression = interpolate(PANELS[title]["targets"][0]["expr"], **variables)
    checks = [
        {
            "expr": expression,
            "eval_time": f"{minute}m",
            "exp_samples": [] if value is None else [{"labels": labels, "value": value}],
        }
        for minute, value in by_minute.items()
    ]
    promtool_test(folder, series, promql_expr_test=checks)


@pytest.mark.parametrize(
    ("samples", "bars"),
    [
        pytest.param("_x10 1x10", {9: None, 10: 1, 11: 0}, id="the first"),
        pytest.param("1x9 2x10", {9: 0, 10: 1, 11: 0}, id="a later one"),
        pytest.param("7x9 1x10", {9: 0, 10: 1, 11: 0}, id="the first since a restart"),
        pytest.param("7x7 stale _ 8x10", {10: 1, 11: 0}, id="one during missed scrapes"),
    ],
)
def test_a_mask_error_is_in_exactly_one_bar(tmp_path, samples, bars):
    shows(tmp_path, "Grammars: Mask errors by cause", {ERRORS: samples}, bars, '{cause="dead_end"}')


def test_a_first_mask_error_names_its_subject_until_it_leaves_the_range(tmp_path):
    labels = f'{{{WHOSE}, cause="dead_end"}}'
    shows(
        tmp_path, "Grammars: Mask errors by subject", {ERRORS: "_x10 1x80"}, {10: 1, 69: 1, 71: None}, labels
    )


def test_a_share_is_zero_with_no_such_answer_and_absent_with_no_answers(tmp_path):
    series = {f'maskwright_outputs_total{{{WHOSE}, verdict="valid"}}': "_x5 3x90"}
    shows(tmp_path, "Service: Cut off", series, {10: 0, 90: None})


def test_the_valid_share_counts_closed_answers_and_leaves_out_unconstrained_ones(tmp_path):
    counts = {"valid": 2, "closed": 1, "truncated": 1, "unconstrained": 50}
    series = {
        f'maskwright_outputs_total{{{WHOSE}, verdict="{name}"}}': f"{n}x9" for name, n in counts.items()
    }
    shows(tmp_path, "Service: Valid", series, {5: 0.75})


def test_replicas_are_not_added_up_against_a_shared_limit(tmp_path):
    labels = 'tenant="t", limit="tokens_per_day"'
    series = {
        f'maskwright_quota_{name}{{{labels}, pod="{pod}"}}': f"{value}x5"
        for name, value in (("used", 250), ("limit", 1000))
        for pod in "ab"
    }
    del series[f'maskwright_quota_limit{{{labels}, pod="b"}}']
    shows(tmp_path, "Tenants: Use of each limit", series, {3: 0.25}, f"{{{labels}}}")
