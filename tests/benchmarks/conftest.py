"""Collects the figures that the benchmarks derive, and prints them at the end. None is asserted."""

import pytest

FIGURES = []


@pytest.fixture
def figure(benchmark):
    def record(name, value, unit, target=""):
        benchmark.extra_info[name] = value
        FIGURES.append(f"{name:66} {value:10.4g} {unit:4} {target}")

    return record


def pytest_terminal_summary(terminalreporter):
    if FIGURES:
        terminalreporter.section("figures, each the best of its repeats, and their targets")
        terminalreporter.write_line("\n".join(FIGURES))
