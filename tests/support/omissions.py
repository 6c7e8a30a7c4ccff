"""Ends a run by saying what it left out, and why. Under CI, a skipped test fails."""

import os
from collections import Counter, defaultdict

import pytest

_MARK = "fuller_as_root"


def pytest_configure(config):
    config.addinivalue_line("markers", f"{_MARK}(reason): what only root can check in this test")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if os.geteuid() != 0 and (mark := item.get_closest_marker(_MARK)):
        report.left_out = mark.args[0]  # xdist carries a report's attributes
    return _fail_skips_under_ci(report)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_under_ci((yield))


def _fail_skips_under_ci(report):
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped under CI. {report.longrepr[2]}"
    return report


def _omissions(stats):
    for report in stats.get("skipped", []):
        yield report, "skipped", report.longrepr[2].removeprefix("Skipped: ")
    for report in stats.get("xfailed", []):
        yield report, "skipped, as an expected failure", report.wasxfail.removeprefix("reason: ")
    for report in stats.get("passed", []):
        if hasattr(report, "left_out"):
            yield report, "run only in part", report.left_out


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    yield  # so that this comes last
    groups = defaultdict(Counter)
    for report, fate, reason in _omissions(terminalreporter.stats):
        groups[fate, reason][report.nodeid.partition("::")[0]] += 1
    quick = terminalreporter.config.option.markexpr == "not slow"
    if groups or quick:
        terminalreporter.section("what this run left out", yellow=True)
    if quick:
        terminalreporter.line("The tests that are marked slow. `make test-slow` runs them.")
    for (fate, reason), files in groups.items():
        count = "1 test was" if files.total() == 1 else f"{files.total()} tests were"
        terminalreporter.line(f"{count} {fate}. {reason}")
        for file, number in sorted(files.items()):
            terminalreporter.line(f"  {number:4} in {file}")
