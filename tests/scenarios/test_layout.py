"""The shape of the checkout."""

import re

import pytest
from harness.program import CHECKOUT

PLUMBING = ["glib", "json-c", "common"]
CORE = "aggregator/operation"
STREAM = "aggregator/stream"

# What each folder may include, beside itself and the C library.
MAY_USE = {
    "common": [*PLUMBING, "curl"],
    CORE: ["glib", "common/json.h", "common/text.h"],
    STREAM: [*PLUMBING, "librdkafka"],
    "indexer": [*PLUMBING, "schemas"],
    "aggregator": [*PLUMBING, "hiredis", "indexer", CORE, STREAM],
    "tools/feed": [*PLUMBING, "indexer", CORE],
    "tools/serve": [*PLUMBING, "indexer", "aggregator", "tools/feed", "schemas"],
    "tools/status": [*PLUMBING, "indexer", "aggregator"],
    "tools/replay": [*PLUMBING, "indexer", "aggregator"],
    "tools/replay/archive": [*PLUMBING, "aggregator"],
}


@pytest.mark.parametrize("folder", MAY_USE)
def test_includes_point_one_way(folder):
    pattern = r'#include (?:"|<(?=glib|json-c|curl|librdkafka|hiredis))([^">]+)'
    paths = list((CHECKOUT / folder).glob("*.[ch]"))
    assert paths
    for path in paths:
        for name in re.findall(pattern, path.read_text()):
            assert name.startswith((folder, *MAY_USE[folder])), f"{path.name} includes {name}"


def test_the_docs_name_only_files_and_tests_that_exist():
    tests = "".join(path.read_text() for path in CHECKOUT.glob("tests/*/*.py"))
    for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]:
        text = page.read_text()
        for target in re.findall(r"\]\(([^):#]+)[#)]", text):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
        for name in re.findall(r"`(test_\w+)`", text):
            assert f"def {name}(" in tests, f"{page.name} names {name}"
