import os
from unittest.mock import patch

import pytest

from symshape.engine.registry import USER_RULES

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# CI names the optional packages that it installed, so that a test which skips for want of one is noticed.
REQUIRED = os.environ.get("SYMSHAPE_TESTS_REQUIRE", "").split()


def _failed_if_required(report):
    if report.skipped and any(package in str(report.longrepr[-1]) for package in REQUIRED):
        report.outcome = "failed"
        report.longrepr = f"skipped, but SYMSHAPE_TESTS_REQUIRE forbids that: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_required((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_required((yield))


@pytest.fixture(autouse=True)
def no_user_rules():
    with patch.dict(USER_RULES, clear=True):
        yield
