#!/usr/bin/env python3
"""Checks that docs/reference has every public name, in the section of the header that declares it,
and that every link between the manual's pages leads somewhere. Doxygen finds the names."""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[2]
HEADERS = ROOT / "include/capgraph"
DOXYFILE = f"""
INPUT = {HEADERS}
FILE_PATTERNS = *.h *.hpp *.cuh
EXTENSION_MAPPING = cuh=C++
EXTRACT_ALL = YES
GENERATE_HTML = NO
GENERATE_LATEX = NO
GENERATE_XML = YES
QUIET = YES
WARN_IF_INCOMPLETE_DOC = NO
BUILTIN_STL_SUPPORT = YES
"""


def public_names():
    """By the header's file name."""
    names = defaultdict(set)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([ROOT / ".deps/manual/bin/doxygen", "-"], input=DOXYFILE, text=True, cwd=folder, check=True)
        trees = [ElementTree.parse(file) for file in Path(folder, "xml").glob("*.xml")]
        compounds = [compound for tree in trees for compound in tree.iter("compounddef")]
    for compound in compounds:
        scope = compound.findtext("compoundname")
        if re.match(r"capgraph::detail|std\b", scope) or compound.get("prot") == "private":
            continue
        own = [compound] if compound.get("kind") in ("class", "struct") else []
        for entry in own + [m for m in compound.iter("memberdef") if m.get("prot") == "public"]:
            if entry.get("kind") == "friend":
                continue
            header = Path(entry.find("location").get("file")).name
            name = entry.findtext("name") or scope.split("::")[-1]
            if not name.startswith(("operator", "~")):
                names[header] |= {name, *(value.findtext("name") for value in entry.iter("enumvalue"))}
    return names


def documented_names():
    """The words in code spans, by the header whose section they are in."""
    names = {}
    for page in (ROOT / "docs/reference").glob("*.md"):
        for section in page.read_text().split("\n## ")[1:]:
            if header := re.match(r"`<capgraph/(.+)>`", section):
                spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", section, flags=re.S))
                names[header[1]] = set(re.findall(r"\w+", " ".join(spans)))
    return names


def broken_links():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        text = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.+)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                yield f"{page.relative_to(ROOT)}: the link to {path}#{anchor} is broken"


def main():
    public, documented = public_names(), documented_names()
    assert "Deferred" in public["deferred.hpp"] and "node_priority" in public["graph_exec.hpp"]
    problems = list(broken_links())
    for header, names in sorted(public.items()):
        if missing := names - documented.get(header, set()):
            problems.append(f"docs/reference lacks these names of {header}: {', '.join(sorted(missing))}")
    print("\n".join(problems) or f"the reference has all {sum(map(len, public.values()))} public names")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
