"""The benchmark runs, and its ratios are those of its figures. No figure is judged here."""

import json
import statistics
from xml.etree import ElementTree

import pytest

from harness import jobs, sandbox


def test_rows_are_measured_on_shoal_and_on_a_peer(prefix, tmp_path):
    rows = ["shm/oneway-8", "shm/solver", "tcp/oneway-4m", "launch/2", "spawn/cycle"]
    command = [sandbox.ROOT / "bench/run", *rows, "--build", prefix, "--peers", prefix,
               "--rounds", 2, "--limit", 120, "--json", tmp_path / "results.json"]
    table = jobs.run(command, deadline=280).stdout
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["libraries"]["Shoal"].startswith("Shoal")
    assert [row["name"] for row in results["rows"]] == rows
    for row in results["rows"]:
        ours, theirs = (result["rounds"] for result in row["results"].values())
        assert len(ours) == len(theirs) == 2
        assert row["ratio"] == pytest.approx(min(ours) / min(theirs))
        assert row["name"] in table
        assert (row["floor"] is not None) == ("oneway" in row["name"])
    assert results["means"] == {}


def test_a_whole_group_has_a_mean_and_the_sizes_a_plot(prefix, sanitized, tmp_path):
    if sanitized:
        pytest.skip("ScaLAPACK's driver cannot load a sanitizer's build")
    jobs.run([sandbox.ROOT / "bench/run", "tcp", "lu/4", "--build", prefix, "--peers", prefix,
              "--rounds", 1, "--limit", 120, "--json", "results.json", "--plot", "sizes.svg"],
             deadline=280, cwd=tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    ratios = {row["name"]: row["ratio"] for row in results["rows"]}
    counted = [max(ratio, 0.25) for name, ratio in ratios.items() if name.startswith("tcp/")]
    assert results["means"] == {"tcp": pytest.approx(statistics.geometric_mean(counted))}
    assert ratios["lu/4"] and ratios["sizes/1"] and ratios["sizes/4194304"]
    labels = set(ElementTree.parse(tmp_path / "sizes.svg").getroot().itertext())
    assert {"no MPI", "message size"} <= labels
    assert any(label.startswith("Shoal") for label in labels)


def test_operations_and_scale_are_measured_on_shoal_alone(prefix, tmp_path):
    rows = ["operation/move-16m", "operation/pause-32", "hosts/20", "footprint/32"]
    jobs.run([sandbox.ROOT / "bench/run", *rows, "--build", prefix, "--rounds", 1, "--limit", 120,
              "--json", tmp_path / "results.json"], deadline=280)
    results = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert [row["name"] for row in results] == rows
    for row in results:
        ours, *theirs = (result["rounds"] for result in row["results"].values())
        assert len(ours) == 1 and ours[0] > 0
        assert theirs and not any(theirs)


def test_an_unknown_row_is_refused():
    result = jobs.run([sandbox.ROOT / "bench/run", "shm/nothing"], check=False)
    assert result.returncode == 2
    assert "shm/nothing" in result.stderr
