"""The Debian package, what build systems look for, the man pages, and completion."""

import os
import re
import shlex
import subprocess

import pytest

from harness import jobs, sandbox, sites

C_SOURCE = sandbox.ROOT / "tests/system/programs/which_mpi.c"
SOURCES = {"a.c": C_SOURCE, "b.cpp": C_SOURCE, "c.f90": sandbox.ROOT / "examples/hello.f90"}
ANSWERS = {"c": "Shoal 2\n", "cxx": "Shoal 2\n", "fortran": "2 ranks, whose numbers add up to 1\n"}


@pytest.fixture(autouse=True)
def only_for_a_plain_build(sanitized):
    if sanitized:
        pytest.skip("a sanitizer's build is not installed")


@pytest.fixture
def project(moved, tmp_path):
    """project(COMMAND...) runs in a folder with a source in each language, with Shoal on PATH."""
    for name, source in SOURCES.items():
        (tmp_path / name).write_text(source.read_text())
    path = f"{moved}/bin:{os.environ['PATH']}"
    return lambda *command, **env: jobs.run(command, 300, cwd=tmp_path, env={"PATH": path, **env})


def check_programs(moved, folder):
    for name, answer in ANSWERS.items():
        assert f"{moved}/lib/" in jobs.run(["ldd", folder / name]).stdout
        assert jobs.Mpiexec(moved)("-n", 2, folder / name).stdout == answer


@pytest.mark.parametrize("package, targets, launcher", [
    ("MPI", ["MPI::MPI_C", "MPI::MPI_CXX", "MPI::MPI_Fortran"], "${MPIEXEC_EXECUTABLE}"),
    ("Shoal 0.1", ["Shoal::MPI", "Shoal::MPI", "Shoal::MPI_Fortran"],
     "$<TARGET_FILE:Shoal::mpiexec>"),
])
def test_cmake_finds_it(moved, project, tmp_path, package, targets, launcher):
    programs = "".join(f"add_executable({name} {source})\ntarget_link_libraries({name} {target})\n"
                       for name, source, target in zip(ANSWERS, SOURCES, targets))
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.20)
        project(user C CXX Fortran)
        find_package({package} REQUIRED)
        file(GENERATE OUTPUT found CONTENT "{launcher}")
        {programs}""")
    project("cmake", "-GNinja", "-S.", "-Bbuild")
    project("cmake", "--build", "build")
    assert (tmp_path / "build/found").read_text() == f"{moved}/bin/mpiexec"
    check_programs(moved, tmp_path / "build")


def test_meson_finds_it(moved, project, tmp_path):
    programs = "".join(
        f"executable('{name}', '{source}', dependencies: "
        f"dependency('mpi', language: '{language}', method: 'config-tool'))\n"
        for name, source, language in zip(ANSWERS, SOURCES, ["c", "cpp", "fortran"]))
    (tmp_path / "meson.build").write_text(f"project('user', 'c', 'cpp', 'fortran')\n{programs}")
    project("meson", "setup", "build")
    project("ninja", "-C", "build")
    check_programs(moved, tmp_path / "build")


def test_autoconf_finds_it(moved, project, tmp_path):
    checks = "".join(f"AC_LANG([{language}])\nAC_LINK_IFELSE([AC_LANG_CALL([], [{name}])], [], "
                     f"[AC_MSG_ERROR([no MPI for {language}])])\n"
                     for language, name in [("C", "MPI_Init"), ("C++", "MPI_Init"),
                                            ("Fortran", "MPI_INIT")])
    (tmp_path / "configure.ac").write_text(
        "AC_INIT([user], [1])\nAC_PROG_CC([mpicc])\nAC_PROG_CXX([mpicxx])\nAC_PROG_FC([mpifort])\n"
        f"{checks}AC_CONFIG_FILES([Makefile])\nAC_OUTPUT\n")
    (tmp_path / "Makefile.in").write_text(
        "all:\n\t@CC@ a.c -o c\n\t@CXX@ b.cpp -o cxx\n\t@FC@ c.f90 -o fortran\n")
    for command in ("autoconf", "./configure", "make"):
        project(command)
    check_programs(moved, tmp_path)


def test_pkg_config_finds_it(moved, project, tmp_path):
    for name, compiler, source, package in [("c", "cc", "a.c", "shoal"),
                                            ("cxx", "c++", "b.cpp", "shoal"),
                                            ("fortran", "gfortran", "c.f90", "shoal-fort")]:
        flags = project("pkg-config", "--cflags", "--libs", package,
                        PKG_CONFIG_PATH=str(moved / "lib/pkgconfig")).stdout
        project(compiler, source, "-o", name, *shlex.split(flags))
    check_programs(moved, tmp_path)


def test_the_man_pages_are_well_formed(moved):
    pages = {page.name: page for page in moved.glob("share/man/man*/*")}
    for name, words in {"shoal.1": "--rebalance", "mpirun.1": "--hostfile", "mpicc.1": "SHOAL_CC",
                        "shoal.h.3": "Shoal_Move(", "shoal-settings.7": "SHOAL_RECV_POOL"}.items():
        shown = jobs.run(["mandoc", "-Werror", "-Tascii", pages[name]])
        assert shown.stderr == ""
        assert words in re.sub(".\b", "", shown.stdout)


def test_completion_offers_commands_flags_jobs_and_hosts(moved, local_site, tmp_path):
    def offers(*words):
        script = ('source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
                  '$(complete -p "$1" | grep -o "_shoal[a-z_]*"); printf "%s\\n" "${COMPREPLY[@]}"')
        file = local_site.copy(moved / "share/bash-completion/completions" / words[0])
        path = f"{local_site.prefix}/bin:/usr/bin:/bin"
        result = local_site.run("bash", "-c", script, file, *words, env={"PATH": path})
        return result.stdout.splitlines()

    name = "a $(touch ran)"
    job = local_site.start("--name", name, "-hosts", "east,west",
                           local_site.program("command_target"), stdin=subprocess.PIPE)
    job.wait_for("ready")
    assert offers("shoal", "res") == ["resume", "restart", "resize"]
    assert offers("shoal", "drain", "job", "--re") == ["--release"]
    assert offers("mpirun", "--hostf") == ["--hostfile"]
    assert [shlex.split(word) for word in offers("shoal", "move", "")] == [[name]]
    assert offers("shoal", "move", job.pid, "1", "--to", "w") == ["west"]
    assert not (local_site.folder / "ran").exists()
    job.wait()


def test_the_debian_package_stands_beside_other_mpis_and_moves_a_rank(prefix, local_site, tmp_path):
    jobs.run(["cpack", "-G", "DEB", "--config", prefix / "CPackConfig.cmake", "-B", tmp_path], 600)
    [package] = tmp_path.glob("shoal_*.deb")
    depends = jobs.run(["dpkg-deb", "--field", package, "Depends"]).stdout
    assert {"libc6", "libhwloc15", "libdw1", "libncursesw6"} <= set(depends.split())
    assert "mpi" not in depends

    root = sites.new_folder() / "with a space"
    jobs.run(["dpkg-deb", "--extract", package, root])
    outside = [path for path in (root / "usr").rglob("*") if path.is_symlink() or path.is_file()]
    assert root / "usr/bin/mpiexec.shoal" in outside
    for path in outside:
        assert "shoal" in path.name
        assert not path.is_symlink() or (root / path.readlink().relative_to("/")).exists()

    site = sites.Site(prefix, sites.give_to_user(root) / "opt/shoal", flags=local_site.flags,
                      folder=local_site.folder)
    site.run(site.prefix / "bin/mpicc", "-O2", site.prefix / "share/doc/shoal/examples/wave.c",
             "-o", "wave", "-lm")
    job = site.start("-hosts", "a:2,b", "-n", 2, "./wave")
    job.move(1, to="b")
    job.shoal("notify", 1)
    assert "right" in job.wait().stdout
