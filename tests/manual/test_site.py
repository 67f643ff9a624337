"""The manual builds without a warning, is complete, and loads nothing from another host."""

import re
import subprocess
import sys
from inspect import getmembers, isclass, isfunction, ismodule

import pytest
import yaml
from manual.pages import PAGES, ROOT

import wholeroom
from wholeroom.geometry import layers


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
    documented = set(re.findall(r'id="wholeroom\.([\w.]+)"', page))
    exported = {name for name in wholeroom.__all__ if not ismodule(getattr(wholeroom, name))}
    for name in {*wholeroom.__all__, "synth"} - exported:
        package = getattr(wholeroom, name)
        members = {member: getattr(package, member) for member in {*package.__all__} - exported}
        exported |= {f"{name}.{key}" for key, value in members.items() if isclass(value) or isfunction(value)}
    for name, layer in getmembers(layers, isclass):
        if layer.__module__.startswith("wholeroom.geometry") and not name.startswith("_"):
            exported.add(f"geometry.layers.{name}")
    assert exported - documented == set()


def test_docstring_examples_are_shown_as_code(site):
    page = (site / "reference" / "api.html").read_text(encoding="utf-8")
    assert "&gt;&gt;&gt;" in page and "<blockquote>" not in page


def test_the_site_loads_nothing_from_another_host(site):
    remote = re.compile(r"""(?:<link[^>]*href=|\ssrc=|url\(|@import\s*)["']?(?:https?:)?//[^"')\s]+""")
    files = [*site.rglob("*.html"), *site.rglob("*.css")]
    assert len(files) > len(PAGES)
    assert [url for file in files for url in remote.findall(file.read_text(encoding="utf-8"))] == []
