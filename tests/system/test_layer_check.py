"""The layer check passes includes that point down, and no others."""

import pytest

from harness import jobs, sandbox


def check(tmp_path, file, line):
    for path in (file, "engine/engine.hpp", "base/fd.hpp", "runtime/job.hpp", "../tests/fake.hpp"):
        (tmp_path / "src" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / path).touch()
    (tmp_path / "src" / file).write_text(f"#include <sys/types.h>\n{line}\n")
    return jobs.run([sandbox.ROOT / "tools/check_layers.py", "src"], cwd=tmp_path, check=False)


@pytest.mark.parametrize("file, line", [
    ("mpi/coll/a.cpp", '#include "engine/engine.hpp"'),
    ("binding/a.cpp", '#include "base/fd.hpp"'),
    ("engine/a.cpp", '#include "engine.hpp"'),
    ("base/a.cpp", '// #include "engine/engine.hpp"'),
])
def test_an_include_that_points_down_passes(tmp_path, file, line):
    assert check(tmp_path, file, line).returncode == 0


@pytest.mark.parametrize("file, line", [
    ("transport/shm/a.cpp", '#include "engine/engine.hpp"'),
    ("transport/a.hpp", "#  include <engine/engine.hpp>"),
    ("base/a.cpp", '#include "../engine/engine.hpp"'),
    ("rank/a.cpp", '#include "runtime/job.hpp"'),
    ("cli/a.cpp", '#include "engine/engine.hpp"'),
    ("mpi/a.cpp", '#include "binding/generated.hpp"'),
    ("mpi/a.cpp", '#include "../../tests/fake.hpp"'),
    ("loader/a.c", '#include "base/fd.hpp"'),
])
def test_an_include_that_points_up_or_across_fails(tmp_path, file, line):
    result = check(tmp_path, file, line)
    assert result.returncode == 1
    assert result.stdout.startswith(f"src/{file}:2: ")


def test_a_new_folder_needs_a_place(tmp_path):
    result = check(tmp_path, "plugins/a.cpp", "")
    assert (result.returncode, result.stdout.split(";")[0]) == (1, "src/plugins: not a known layer")
