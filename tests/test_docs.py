"""Examples run and print what they promise, links lead somewhere, and the site is whole."""

import doctest
import importlib
import inspect
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import skstruct
from skstruct.cli import main
from skstruct.estimators.base import Estimator

ROOT = Path(__file__).parents[1]
DOCS, SOURCE = ROOT / "docs", ROOT / "src"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
GALLERY = DOCS / "gallery.md"
EXAMPLE = re.compile(r"(<!-- not run: .+ -->\n+)?```(?:python|console)\n((?s:.*?))```")
NUMBER = re.compile(r"(\d[\d,]*(?:\.\d+)?)")
PUBLIC_MODULES = [
    "skstruct",
    "skstruct.clusters",
    "skstruct.compat",
    "skstruct.compat.metrics",
    "skstruct.compat.pycrfsuite",
    "skstruct.compat.scorers",
    "skstruct.compat.torchcrf",
    "skstruct.compat.utils",
    "skstruct.constraints",
    "skstruct.datasets",
    "skstruct.drawing",
    "skstruct.formats",
    "skstruct.grids",
    "skstruct.guarantees",
    "skstruct.metrics",
    "skstruct.structures",
]

TREEBANK = """\
1 Rain rain NOUN NN _ 2 nsubj _ _
2 fell fall VERB VBD _ 0 root _ _
3 that that PRON WDT _ 4 nsubj _ _
4 froze freeze VERB VBD _ 1 acl _ _

""".replace(" ", "\t")
# Stand-ins for the files that examples expect the reader to have.
READERS_FILES = {
    "train.conllu": TREEBANK * 5,
    "test.conllu": TREEBANK,
    "train.tsv": "Rain\tNOUN\nfell\tVERB\n",
    "songs.csv": "tempo,a,b,c,d,e,f\n120,0,1,0,0,1,0\n",
    "bibtex-train.arff": (
        "@relation 'bibtex: -C 1'\n@attribute tag {0,1}\n@attribute word numeric\n@data\n1,2\n"
    ),
}


def examples(page):
    """The code to run, padded so that its lines have the numbers that they have in the page."""
    text = page.read_text("utf-8")
    found = (match for match in EXAMPLE.finditer(text) if not match[1])
    return ["\n" * text.count("\n", 0, match.start(2)) + match[2] for match in found]


def resembles(printed, shown):
    """Whether a line begins as shown, but for spacing and for small changes in measured figures."""
    ours, theirs = (NUMBER.split(" ".join(line.split())) for line in (printed, shown.rstrip("…")))
    if len(ours) < len(theirs) or not ours[len(theirs) - 1].startswith(theirs.pop()):
        return False
    found, expected = ([float(n.replace(",", "")) for n in own[1::2]] for own in (ours, theirs))
    are_close = found[: len(expected)] == pytest.approx(expected, rel=0.03, abs=0.02)
    return are_close and ours[: len(theirs) : 2] == theirs[::2]


def run_commands(block, capsys):
    """Run each `$ command`. The lines below it, but for `…`, must be among those that it prints."""
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        capsys.readouterr()
        if program == "skstruct":
            assert main(arguments) == 0, capsys.readouterr().err
        else:
            subprocess.run(command, shell=True, check=True)
        printed = "".join(capsys.readouterr()).splitlines()
        for line in shown.splitlines():
            assert any(resembles(own, line) for own in printed), "\n".join([line, "", *printed])


def run(page, blocks, capsys):
    """Run blocks in one namespace. What `print(...)  # text` prints must begin with the text.

    After `# about text`, the figures need only be close.
    """
    printed = defaultdict(str)

    def record(*values):
        printed[inspect.currentframe().f_back.f_lineno] += " ".join(map(str, values))

    namespace = {"__name__": "__main__", "print": record}
    for block in blocks:
        if block.lstrip().startswith("$ "):
            run_commands(block, capsys)
            continue
        exec(compile(block, page, "exec"), namespace)
        for number, line in enumerate(block.split("\n"), 1):
            if promise := re.search(r"\bprint\(.*\)  # (about )?(.*)", line):
                keeps = resembles if promise[1] else str.startswith
                assert keeps(printed[number], promise[2]), f"{page.name}:{number}"


@pytest.fixture
def run_as_reader(request, tmp_path, monkeypatch, capsys):
    """Runs blocks in a folder like the reader's, where `data/` holds the public data sets."""

    def run_in_folder(page, blocks):
        monkeypatch.chdir(tmp_path)
        for name, text in READERS_FILES.items():
            Path(name).write_text(text, "utf-8")
        if any(re.search(r"[\"' ]data/", block) for block in blocks):
            Path("data").symlink_to(request.getfixturevalue("data"))
        run(page, blocks, capsys)

    return run_in_folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page) and page != GALLERY], ids=lambda p: p.name
)
def test_examples_run(page, run_as_reader):
    if page.name == "clusters.md":
        pytest.skip("its example must run as a script")
    run_as_reader(page, examples(page))


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("print(2)  # 2\nprint(1)  # 2", r"page\.md:2"),
        ("print(0.81)  # about 0.80\nprint(0.85)  # about 0.80", r"page\.md:2"),
        ("print('F1', 0.8, 'x')  # about F1 0.8\nprint('LAS', 0.8)  # about F1 0.8", r"page\.md:2"),
        ("$ skstruct --help\nUsage: …\nNo such line\n", "^No such line"),
        ("$ skstruct inspect absent.model\n", "absent.model"),
    ],
)
def test_a_broken_promise_is_noticed(block, message, run_as_reader):
    with pytest.raises(AssertionError, match=message):
        run_as_reader(Path("page.md"), [block])


@pytest.mark.parametrize("picture", sorted((DOCS / "gallery").iterdir()), ids=lambda p: p.name)
def test_one_example_alone_draws_each_picture(picture, run_as_reader):
    [example] = [block for block in examples(GALLERY) if f'"{picture.name}"' in block]
    plt.switch_backend("agg")
    run_as_reader(GALLERY, [example])
    plt.close("all")
    assert Path(picture.name).stat().st_size


@pytest.mark.parametrize(
    "module",
    [
        ".".join(path.relative_to(SOURCE).with_suffix("").parts)
        for path in sorted(SOURCE.rglob("*.py"))
        if ">>> " in path.read_text("utf-8")
    ],
)
def test_doctests_pass(module):
    results = doctest.testmod(importlib.import_module(module), verbose=False)
    assert results.attempted
    assert not results.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The HTML of each page. Warnings are left to `make docs`, which fails on them."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return {page.name: page.read_text("utf-8") for page in folder.glob("*.html")}


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_the_reference_has_exactly_the_public_names(site, module):
    shown = re.findall(rf'<h\d id="{module}\.(\w+)"', site["api.html"])
    assert sorted(shown) == sorted(importlib.import_module(module).__all__)


def test_the_reference_shows_shared_methods_once(site):
    assert len(re.findall(r'<h\d id="[\w.]+\.certify"', site["api.html"])) == 1


@pytest.mark.parametrize("name", [name for name in skstruct.__all__ if name[0].isupper()])
def test_the_reference_shows_every_method_of_an_estimator(site, name):
    cls = getattr(skstruct, name)
    own = re.findall(rf'<h\d id="skstruct\.{name}\.(\w+)"', site["api.html"])
    shared = re.findall(r'<h\d id="[\w.]+Estimator\.(\w+)"', site["api.html"])
    ours = {
        member
        for base in cls.__mro__
        if base.__module__.startswith("skstruct.")
        for member, value in vars(base).items()
        if inspect.isfunction(value) or isinstance(value, property)
        if not member.startswith("_")
    }
    assert ours <= {*own, *(shared if issubclass(cls, Estimator) else ())}


def test_the_reference_renders_options_and_doctests(site):
    assert "<dt><code>l1</code>, <code>l2</code></dt>" in site["api.html"]
    assert '<span class="gp">&gt;&gt;&gt; </span>' in site["api.html"]
    assert "<blockquote>" not in site["api.html"]


def test_the_site_loads_nothing_from_other_hosts(site):
    for html in site.values():
        assert not re.findall(r'<(?!a )\w+ [^>]*(?:src|href)="(?:https?:)?//[^"]*', html)
