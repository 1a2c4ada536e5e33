"""CoNLL-U that is made from tokens alone is valid, or comes with a warning."""

import pytest

from skstruct.formats.treebank import read_unparsed


def ids(path):
    lines = (line for sentence in read_unparsed(path) for line in sentence.lines)
    return [line.split()[-1] for line in lines if line.startswith("# sent_id")]


@pytest.mark.filterwarnings("error")
def test_an_added_id_avoids_the_given_ones(write):
    text = "# sent_id = 2\na\n\nb\n\nc\n\n# sent_id = 5-2\nd\n\n# text = e!\ne\n!\n"
    assert ids(write(text)) == ["2", "2-2", "3", "5-2", "5"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n\n# sent_id = 1\nb\n", ":4: an earlier sentence has this sent_id"),
        ("# text = I won't\nI\nwill\nnot\n", ":2: the tokens do not spell"),
        ("a\n\ncafe\u0301\n", ":3: this sentence is not in Unicode's normal form NFC"),
    ],
)
def test_what_only_the_user_can_mend_is_reported_once(write, text, message):
    with pytest.warns(UserWarning, match=message) as caught:
        ids(write(text + "\n" + text.replace("sent_id = 1", "note")))
    assert len(caught) == 1
