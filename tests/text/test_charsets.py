import pytest

from watchline.system.typed_files import encoding_of

SAVED = [("", "utf-8"), ("", "cp1252"), ("", "utf-16-le"), ("", "utf-16-be")]
SAVED += [("\ufeff", name) for name in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be")]


@pytest.mark.parametrize(("mark", "encoding"), SAVED)
@pytest.mark.parametrize("text", ["- £5 à\r\n", "# „Gruß“ · café", "BMW — a +AGE- b\n"])
def test_a_typed_file_is_written_back_as_it_was_saved(text, mark, encoding):
    assert encoding_of((mark + text).encode(encoding)) == encoding


@pytest.mark.parametrize("data", [b"", b"a", b"a = 1\n\x1a", b"# coding: latin-1\n"])
def test_an_ascii_file_can_gain_any_character(data):
    assert encoding_of(data) == "utf-8"
