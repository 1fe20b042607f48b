"""The manual: its examples run, its links lead somewhere, and its reference is up to date."""

import re
import shutil

import pytest

from harness import jobs, sandbox, sites

PAGES = [sandbox.ROOT / "README.md", *sorted(sandbox.ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# A person types a command once its job is there, however slow the machine.
PATIENT_SHOAL = """shoal() {
  case $1 in
    ps | restart | info | doctor | help) ;;
    *) until command shoal status "$2" >/dev/null 2>&1; do sleep 0.1; done ;;
  esac
  command shoal "$@"
}
"""


def examples_in(page):
    return [body for kind, body in BLOCK.findall(page.read_text()) if kind == "sh"]


@pytest.mark.parametrize("page", filter(examples_in, PAGES), ids=lambda page: page.name)
def test_the_examples_run(page, site, sanitized):
    if sanitized:
        pytest.skip("the examples use tools that do not run with a sanitizer's build")
    shutil.copytree(sandbox.ROOT / "examples", site.folder / "examples")
    (site.folder / "hosts").write_text("node1:2\nnode2:2\nnode3:2 spare\n")
    for name in ("poisson", "wave", "tally", "tally2", "server", "client"):
        site.example(name)
    sites.give_to_user(site.folder)
    script = f"PATH={site.prefix}/bin:$PATH\n{PATIENT_SHOAL}{''.join(examples_in(page))}"
    result = site.run("bash", "-ec", script, deadline=120)
    assert "WRONG" not in result.stdout


def test_each_block_says_what_it_is():
    """So that no example is left out above by mistake."""
    kinds = {(page.name, kind) for page in PAGES for kind, _ in BLOCK.findall(page.read_text())}
    known = {"sh", "bash", "console", "text", "json", "c", "cpp", "python"}
    assert [entry for entry in kinds if entry[1] not in known] == []


def test_the_links_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_is_made_from_the_tables(prefix):
    made = jobs.run(["/usr/bin/python3", "-B", "-m", "manual", prefix / "bin/shoal"],
                    cwd=sandbox.ROOT / "tools").stdout
    assert made == (sandbox.ROOT / "docs/reference.md").read_text(), "see docs/contributing.md"
