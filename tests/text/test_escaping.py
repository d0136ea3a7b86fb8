import re
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from watchline.text import escaping


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.from_regex(escaping._PLAIN_URI, fullmatch=True))
def test_a_plain_link_is_one_that_the_full_check_leaves_alone(link):
    with patch.object(escaping, "_PLAIN_URI", re.compile("(?!)")):
        assert escaping.web_uri(link) == link
