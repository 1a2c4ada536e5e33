from skstruct.structures import Matchings
from space_cases.case import Case, element_parts


def matching_case(n_left, n_right, partial, pairs):
    def is_valid(y):
        used = [partner for partner in y if partner >= 0]
        return len(set(used)) == len(used) and (partial or len(used) == min(n_left, n_right))

    return Case(
        f"matching-{n_left}x{n_right}" + "-partial" * partial + "-pairs" * pairs,
        Matchings(partial=partial),
        (n_left, n_right),
        lambda sides: [(*sides,), (*sides, *sides)][: 1 + pairs],
        range(-1, n_right),
        is_valid,
        lambda y: element_parts([(left, right) for left, right in enumerate(y) if right >= 0]),
        least=(2, min(n_right + 1, 3)),
        is_public=n_right > 0,  # `StructuredModel` takes no empty table
    )


CASES = [
    matching_case(2, 0, False, True),
    *(
        matching_case(*shape, pairs)
        for shape in [(4, 4, False), (3, 5, False), (5, 2, False), (4, 3, True), (2, 4, True)]
        for pairs in (False, True)
    ),
]
