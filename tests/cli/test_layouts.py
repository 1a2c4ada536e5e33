"""The same sentences, in each layout that people keep tags in, give the same model."""

import json

import pytest

from skstruct import load
from skstruct.formats import FormatError, read_columns

TEXT = """\
Ada/B-PER Quill/I-PER Moor/I-PER left/O Port/B-LOC Ness/I-LOC ,/O sadly/O
Bram/B-PER saw/O Oslo/B-LOC twice/O
we/O met/O Cy/B-PER Holt/I-PER in/O Lima/B-LOC
nobody/O came/O today/O
Dora/B-PER likes/O New/B-LOC Haven/I-LOC best/O"""
SENTENCES = [[pair.split("/") for pair in line.split()] for line in TEXT.splitlines()] * 2
TOKENS, TAGS = ([[pair[side] for pair in own] for own in SENTENCES] for side in (0, 1))


def rows(row, gap="\n", header=""):
    """`row` is given the numbers of the sentence and the token, the token, and its tag."""

    def write(tags=TAGS):
        sentences = enumerate(zip(TOKENS, tags, strict=True), 1)
        blocks = (
            "".join(row(n, i, *pair) + "\n" for i, pair in enumerate(zip(*own, strict=True), 1))
            for n, own in sentences
        )
        return header + "".join(block + gap for block in blocks)

    return write


def records(tags=TAGS):
    pairs = zip(TOKENS, tags, strict=True)
    return "".join(json.dumps({"id": 1, "tokens": x, "ner_tags": y}) + "\n" for x, y in pairs)


def cell(token):
    return '","' if token == "," else token


def conllu(i, word, last):
    return f"{i}\t{word}\t_\tX\t_\t_\t{i - 1}\tdep\t_\t{last}"


plain = rows(lambda n, i, word, tag: f"{word}\t{tag}")
NAMED = "--token-column", "Word", "--sentence-column", "Sentence #", "--column", "Tag"
PLUS = "# global.columns = ID NE:TAG FORM PARSEME:NE\n"
# The file's name, how to write it, and the flags without which it is refused.
NEED_FLAGS = {
    "first.tsv": (rows(lambda n, i, w, t: f"{t}\t{w}"), ("--token-column", 2, "--column", 1)),
    "first.bio": (rows(lambda n, i, w, t: f"{t} {w}"), ("--token-column", 2, "--column", 1)),
    "numbered.txt": (rows(lambda n, i, w, t: f"{i - 1} {w} N {t}"), ("--token-column", 2)),
    "ids.tsv": (rows(lambda n, i, w, t: f"{n}\t{w}\t{t}", ""), ("--sentence-column", 1)),
    "ids.csv": (rows(lambda n, i, w, t: f"s{n};{w};{t}", ""), ("--sentence-column", 1)),
    "documents.txt": (rows(lambda n, i, w, t: f"news {w} {t}"), ("--token-column", 2)),
    "comments.tsv": (
        rows(lambda n, i, w, t: "#\tsource\t2001\tx\n" * (i == 1) + f"{i}\t{w}\t{t}\tO"),
        ("--token-column", 2, "--column", 3),
    ),
    "sparse.csv": (
        rows(
            lambda n, i, w, t: f"Sentence: {n}" * (i == 1) + f",{cell(w)},{t},N",
            gap="",
            header="Sentence #,Word,Tag,POS\n",
        ),
        NAMED,
    ),
}
LAYOUTS = NEED_FLAGS | {
    "header.tsv": (rows(lambda n, i, w, t: f"{w}\t{t}", header="word\tner_tag\n"), ()),
    "excel.csv": (rows(lambda n, i, w, t: f"{cell(w)},{t}", ",\n", "sep=,\nToken,Label\n"), ()),
    "plus.txt": (rows(lambda n, i, w, t: f"{i}\t_\t{w}\t{t}", header=PLUS), ()),
    "misc.conllu": (
        rows(lambda n, i, w, t: conllu(i, w, f"NE={t}|SpaceAfter=No")),
        ("--column", "misc:NE"),
    ),
    "io.tsv": (rows(lambda n, i, w, t: f"{w}\t{t[2:] or t}"), ("--scheme", "io")),
    "records.jsonl": (records, ()),
}
ALL_OUTSIDE = [["O"] * len(tags) for tags in TAGS]


def train(shell, name, *flags, task="tag"):
    shell.ok("train", task, name, "-o", "model", *flags)
    return load("model").coef_.tolist()


@pytest.mark.parametrize("task", ["tag", "spans"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_the_plain_model_and_is_written_back(shell, name, task):
    write, flags = LAYOUTS[name]
    expected = train(shell, shell.write("plain", plain()), task=task)
    assert train(shell, shell.write(name, write()), *flags, task=task) == expected
    assert shell.measures("model", name)["entity_f1"] == 1
    assert shell.ok("predict", "model", shell.write(name, write(ALL_OUTSIDE))) == write()
    assert shell.ok("predict", "model", "-", stdin=b"Bram\nsaw\n").count("PER") == 1


@pytest.mark.parametrize("name", NEED_FLAGS)
def test_without_flags_the_first_row_and_the_flags_are_named(shell, name):
    fault = shell.error("train", "tag", shell.write(name, NEED_FLAGS[name][0]()), "-o", "model")
    assert "Ada" in fault
    assert "--token-column, --column and --sentence-column" in fault


def test_python_takes_the_same_columns(shell):
    path = shell.write("sparse.csv", LAYOUTS["sparse.csv"][0]())
    for columns in ("Tag", "Word", "Sentence #"), (3, 2, 1):
        options = dict(zip(("column", "token_column", "sentence_column"), columns, strict=True))
        assert read_columns(path, **options) == (TOKENS, TAGS)
    with pytest.raises(FormatError, match="no column of tokens 'Wort'"):
        read_columns(path, token_column="Wort")


def test_numbers_may_be_tokens_if_the_user_says_so(shell):
    path = shell.write("in", NEED_FLAGS["numbered.txt"][0]())
    status, _, err = shell.run("train", "tag", path, "-o", "model", "--token-column", 1)
    assert status == 0
    assert "warning: in:1: in rows such as '0 Ada N B-PER', column 1 numbers" in err


def test_a_model_of_one_layout_does_not_misread_another(shell):
    write, flags = NEED_FLAGS["first.tsv"]
    train(shell, shell.write("first", write()), *flags)
    assert "column 2 holds tags" in shell.error("evaluate", "model", shell.write("in", plain()))
    assert shell.measures("model", "in", "--token-column", 1)["entity_f1"] == 1


def test_an_absent_column_or_key_is_added(shell):
    train(shell, shell.write("a.csv", LAYOUTS["sparse.csv"][0]()), *NAMED)
    given = shell.write("in.csv", "Word,Sentence #\nBram,1\n=1+1,\n")
    assert shell.ok("predict", "model", given).startswith("Word,Sentence #,Tag\nBram,1,B-PER\n'=1")
    train(shell, shell.write("a.conllu", LAYOUTS["misc.conllu"][0]()), "--column", "misc:NE")
    given = shell.write("in.conllu", conllu(1, "Bram", "SpaceAfter=No"))
    assert shell.ok("predict", "model", given) == conllu(1, "Bram", "SpaceAfter=No|NE=B-PER\n")


def test_a_token_without_the_key_is_outside(shell):
    write = rows(lambda n, i, word, tag: conllu(i, word, "_" if tag == "O" else f"NE={tag}"))
    expected = train(shell, shell.write("plain", plain()))
    assert train(shell, shell.write("a.conllu", write()), "--column", "misc:NE") == expected


def test_numbered_tags_stay_numbers(shell):
    text = records([[len(tag) for tag in tags] for tags in TAGS])
    train(shell, shell.write("a.jsonl", text))
    assert shell.ok("predict", "model", "a.jsonl") == text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("text\tlabel\nAda left Oslo\tB-PER O B-LOC\nwe met Cy\tO O B-PER\n", "a whole sentence"),
        ("Ada|B-PER\nleft|O\n", "joined to their tags"),
        ("Ada/NNP left/VBD ./PUNCT\n", "joined to their tags"),
        ('{"text": "Ada", "label": []}\n', "use 'train spans'"),
        ('{"tokens": ["a", "b"], "tags": ["O"]}\n', "in:1: expected a tag for each of 2 tokens"),
        ("Ada left Oslo .\nWe met .\n", "give --text"),
    ],
)
def test_other_layouts_are_named(shell, text, cause):
    assert cause in shell.error("train", "tag", shell.write("in", text), "-o", "model")


@pytest.mark.parametrize(
    "spell",
    [
        lambda tag: tag.replace("-", "_"),
        lambda tag: "-".join(reversed(tag.split("-"))),
        lambda tag: tag.replace("I-", "M-"),
        lambda tag: tag[0],
    ],
)
def test_other_spellings_have_entities(shell, spell):
    train(shell, shell.write("in", plain([list(map(spell, tags)) for tags in TAGS])))
    report = shell.measures("model", "in", "--constraint", "bio")
    assert (report["entity_f1"], sum(x["support"] for x in report["entities"].values())) == (1, 16)


@pytest.mark.parametrize(
    ("line", "slip", "meaning"),
    [
        ("left\tO", "0", "O"),
        ("left\tO", "o", "O"),
        ("left\tO", "O.", "O"),
        ("Ness\tI-LOC", "i-loc", "I-LOC"),
    ],
)
def test_a_slip_does_not_turn_entities_off(shell, line, slip, meaning):
    expected = train(shell, shell.write("plain", plain()))
    path = shell.write("in", plain().replace(line, f"{line[:4]}\t{slip}", 1))
    number = plain().splitlines().index(line) + 1
    warning = f"in:{number}: {slip!r} is no entity tag, and is read as {meaning!r}"
    assert warning in shell.run("train", "tag", path, "-o", "model").err
    assert load("model").coef_.tolist() == expected


@pytest.mark.parametrize("mark", ["X", "-100"])
def test_marks_on_subwords_are_reported_until_they_are_named(shell, mark):
    path = shell.write("in", plain().replace("saw\tO\n", f"saw\tO\n##s\t{mark}\n"))
    assert "--unknown" in shell.run("train", "tag", path, "-o", "model").err
    assert "warning" not in shell.run("train", "tag", path, "-o", "model", f"--unknown={mark}").err
    assert shell.measures("model", path)["entity_f1"] == 1


def test_train_says_what_it_read(shell):
    def first_line(*arguments):
        return shell.run("train", *arguments, "-o", "model").err.splitlines()[0]

    path = shell.write("in", plain())
    tags = "Read 10 examples, 52 tokens and 5 labels; the first token is 'Ada', with the label"
    assert first_line("tag", path) == f"{tags} 'B-PER'."
    assert "2 labels; the first span is 'Ada Quill Moor'" in first_line("spans", path)
    assert first_line("labels", "a.arff") == "Read 36 examples, with 2 features and 2 labels."
