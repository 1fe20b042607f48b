"""examples/demo.sh works for an ordinary user, and fails when it should."""

import os

import pytest

from harness import sandbox

MOVED = "echo rank 3 went from process 1 to 2"


@pytest.fixture
def demo(local_site):
    def run(*words):
        path = f"{local_site.folder}:{local_site.prefix}/bin:{os.environ['PATH']}"
        return local_site.run(local_site.copy(sandbox.ROOT / "examples/demo.sh"), *words,
                              env={"PATH": path}, deadline=240, check=False)

    return run


def write_script(site, name, body):
    (site.folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (site.folder / name).chmod(0o755)


def test_a_moved_solver_ends_with_the_same_bits(demo, local_site, prefix, sanitized):
    result = demo(local_site.copy(prefix / "examples/poisson"), 300 if sanitized else 500)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "the same bits" in result.stdout.splitlines()[-1]


@pytest.mark.parametrize("solver, shoal, complaint", [
    (f"{MOVED}; echo checksum $$", "true", "the answers differ"),
    ("echo checksum 1", "true", "rank 3 did not move"),
    (f"{MOVED}; echo checksum 1", "false", "the move failed"),
    (f"{MOVED}; echo checksum 1; false", "true", "the solver failed"),
])
def test_the_demo_can_fail(demo, local_site, solver, shoal, complaint):
    write_script(local_site, "solver", solver)
    write_script(local_site, "shoal", shoal)
    result = demo("solver")
    assert result.returncode == 1
    assert f"demo: {complaint}" in result.stderr
