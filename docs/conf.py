"""Sphinx's settings, for `nox -s docs`.

The source folder is the whole repository, so that a link that works on GitHub works on the site.
"""

import re
import shutil
from importlib import metadata
from pathlib import PurePosixPath

import statclaims

project = "statclaims"
release = metadata.version(project)
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]

root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/*.md", "examples/*.py", "reports/*.md"]
source_suffix = {".md": "markdown", ".py": "markdown"}  # see complete_page
myst_heading_anchors = 6  # GitHub's anchors, for headings of every level
smartquotes = False  # or --option gets a dash

default_role = "py:obj"  # in a docstring, `name` links to that name if it is public
autodoc_class_signature = "separated"  # users never call the constructors
autodoc_default_options = {
    "members": True,
    "special-members": True,  # indexing and operators, where they have a docstring
    "exclude-members": "__init__, __new__, __weakref__, __hash__, __eq__, __repr__",
}
autodoc_inherit_docstrings = False
autodoc_typehints = "none"  # the docstrings give the types in words
napoleon_use_ivar = True  # one line for each field
napoleon_use_param = False  # parameters that share a description share an entry
napoleon_use_rtype = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = project
html_copy_source = False
html_show_copyright = False


def contents(*pages):
    return "\n".join(["", "", "```{toctree}", ":hidden:", ":glob:", "", *pages, "```", ""])


def public_names():
    """A section for each kind of name in `statclaims.__all__`."""
    sections = {"Assertions": [], "Other functions": [], "Classes": [], "Exceptions": []}
    for name in statclaims.__all__:
        value = getattr(statclaims, name)
        if not isinstance(value, type):
            title = "Assertions" if name.startswith("assert_") else "Other functions"
            kind = "function"
        elif issubclass(value, Exception):
            title, kind = "Exceptions", "exception"
        else:
            title, kind = "Classes", "class"
        sections[title].append(f".. auto{kind}:: {name}\n")
    return "".join(
        f"\n## {title}\n\n```{{eval-rst}}\n.. currentmodule:: statclaims\n{''.join(entries)}```\n"
        for title, entries in sections.items()
    )


def complete_page(app, name, source):
    """Add what only the site needs: the menu, the docstrings, and a page around each example."""
    if name == root_doc:
        in_readme_order = re.findall(r"^\| \[[^]]+\]\((docs/[\w-]+)\.md\)", source[0], re.M)
        source[0] += contents(*in_readme_order, "CHANGELOG")
    elif name == "docs/api":
        source[0] += public_names()
    elif name == "docs/recipes":
        source[0] += contents("../examples/*")
    elif name == "docs/guarantees":
        source[0] += contents("../reports/audit")
    elif name == "docs/course":
        source[0] += contents("Latest results <../reports/course>")
    elif name.startswith("examples/"):
        source[0] = f"# `{PurePosixPath(name).name}.py`\n\n````python\n{source[0]}````\n"


def write_front_page(app, error):
    if error is None:
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app):
    app.connect("source-read", complete_page)
    app.connect("build-finished", write_front_page)
