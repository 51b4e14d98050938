import contextlib
import json

from hypothesis import given
from hypothesis import strategies as st

from rewardproof.sandbox.guest import codec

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
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(tags, inner, max_size=1),
)


@given(values)
def test_plain_data_comes_back_equal_and_of_its_own_type(value):
    back = codec.decode(json.loads(codec.dumps(codec.encode(value, None))[4:]), None)
    assert (back, type(back)) == (value, type(value))


@given(trees)
def test_a_forged_message_never_decodes_to_something_that_equals_anything(tree):
    value = None
    with contextlib.suppress(Exception):
        value = codec.decode(tree, None)
    assert [value] != [object()]
