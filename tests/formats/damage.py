"""A Hypothesis strategy for files that were once valid."""

from hypothesis import strategies as st

_MARKS = [bytes([mark]) for mark in b"\t\n\r ,;:{}'\"%?\\#=_.-019e<>&\0\xff"]
_WORDS = [b"\n\n", b"\xef\xbb\xbf", b"\xe2\x80\xa8", b"\xc2\xb2", b"nan", b"1e999", b"9" * 5000]
_PATCHES = st.lists(st.sampled_from(_MARKS + _WORDS), max_size=3).map(b"".join)


@st.composite
def damaged(draw, content):
    """The content after a few edits, each of which cuts, overwrites, inserts or repeats."""
    random = draw(st.randoms(use_true_random=True))  # seeded by Hypothesis, but even over places
    for _ in range(draw(st.integers(1, 3))):
        start, source = (random.randint(0, len(content)) for _ in range(2))
        patch = draw(_PATCHES | st.binary(max_size=4) | st.just(content[source : source + 20]))
        cut = draw(st.sampled_from([len(patch), 0, 1, 10, len(content)]))
        content = content[:start] + patch + content[start + cut :]
    return content
