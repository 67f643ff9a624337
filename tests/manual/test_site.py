"""The manual builds without a warning, is complete, and loads nothing from another host."""

import re
import subprocess
import sys

import pytest
import yaml
from manual.pages import PAGES, ROOT

import wholeroom


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    build = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", folder]
    result = subprocess.run(build, cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return folder


def test_every_page_is_in_the_nav():
    parts = yaml.safe_load((ROOT / "mkdocs.yml").read_text(encoding="utf-8"))["nav"]
    listed = [ROOT / "docs" / name for part in parts for names in part.values() for name in names]
    assert sorted(listed) == PAGES[1:]


def test_every_exported_name_is_in_the_api_reference(site):
    page = (site / "reference" / "api.html").read_text(encoding="utf-8")
    documented = set(re.findall(r'id="wholeroom\.(\w+)', page))
    assert {*wholeroom.__all__, "synth"} - documented == set()


def test_the_site_loads_nothing_from_another_host(site):
    remote = re.compile(r"""(?:<link[^>]*href=|\ssrc=|url\(|@import\s*)["']?(?:https?:)?//[^"')\s]+""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert len(files) > len(PAGES)
    assert [url for file in files for url in remote.findall(file.read_text(encoding="utf-8"))] == []
