import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from rewardproof.sandbox.guest import codec
from rewardproof.sandbox.guest.link import Link

hashable = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary(), st.fractions(),
    st.decimals(allow_nan=False), st.complex_numbers(allow_nan=False), st.dates(), st.timedeltas(),
)  # fmt: skip
values = st.recursive(
    hashable | st.sets(hashable) | st.frozensets(hashable),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(hashable, inner),
    max_leaves=10,
)
tags = st.sampled_from(sorted(codec._BUILDERS))
trees = st.recursive(
    st.none() | st.integers(-9, 9) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tags, st.lists(inner, max_size=3), max_size=1),
)


def carried(sender, receiver, *body):
    return receiver.unpack(sender.pack(body)[4:])


@given(values)
def test_plain_data_comes_back_equal_and_of_its_own_type(value):
    (back,) = carried(Link(1), Link(-1), value)
    assert (back, type(back)) == (value, type(value))


def test_aliases_cycles_and_changes_in_place_cross_as_in_one_process():
    tests, candidate = Link(1), Link(-1)
    row = [1]
    (grid := [row, row]).append(grid)
    (copy,) = carried(tests, candidate, grid)
    assert copy[0] is copy[1] and copy[2] is copy
    copy[0].append(2)
    assert carried(candidate, tests, copy)[0] is grid
    assert row == [1, 2]


@given(trees)
def test_a_forged_message_never_decodes_to_something_that_equals_anything(tree):
    body = [None]
    with contextlib.suppress(Exception):
        body = Link(1).unpack(json.dumps([[tree], [], [], []]).encode())
    assert body != [object()]
