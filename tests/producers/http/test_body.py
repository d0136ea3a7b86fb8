"""Compressed bodies: read in any pieces, and never past the limit."""

import gzip
import tracemalloc
import zlib
from contextlib import closing
from functools import reduce

import brotli
import pytest

from watchline.events.errors import SourceError
from watchline.events.limits import Limits
from watchline.producers.http.body import Body
from watchline.producers.http.content_coding import zstd

TEXT = b"<rss>" + b"".join(b"<item>%d</item>" % n for n in range(60)) + b"</rss>"
PACK = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda data: brotli.compress(data, quality=3),
    "zstd": zstd.compress,
}
STACKS = [*PACK, "gzip, gzip", "br, br", "deflate, br", "zstd,gzip, br"]


def packed(encoding, data=TEXT):
    return reduce(lambda data, name: PACK[name.strip()](data), encoding.split(","), data)


def read(encoding, data, piece=1 << 16, **limits):
    with closing(Body(encoding, Limits(**limits))) as body:
        for start in range(0, len(data), piece):
            body.add(data[start : start + piece])
        return body.take()


@pytest.mark.parametrize("encoding", STACKS)
def test_every_encoding_is_read_in_pieces_of_any_size(encoding):
    assert {read(encoding, packed(encoding), piece) for piece in (1, 3, 100, 1 << 16)} == {TEXT}
    assert read(encoding, packed(encoding, TEXT * 2000)) == TEXT * 2000


@pytest.mark.parametrize("name", PACK)
def test_a_header_that_is_repeated_though_the_body_is_packed_once_is_read(name):
    assert read(f"{name}, {name}".replace("deflate, ", "gzip, "), packed(name)) == TEXT


@pytest.mark.parametrize("name", ["gzip", "zstd"])
def test_all_of_a_body_s_parts_are_read(name):
    data = packed(name, TEXT[:50]) + packed(name, b"") + packed(name, TEXT[50:]) + b"\0\0"
    assert {read(name, data, piece) for piece in (1, 2, 1 << 16)} == {TEXT}


def test_a_gzip_file_that_is_compressed_again_on_the_way_is_read():
    assert read("br", packed("gzip, br")) == TEXT


@pytest.mark.parametrize("data", [b"", b"{}", TEXT])
@pytest.mark.parametrize("encoding", ["", "gzip", "br", "zstd"])
def test_a_body_that_is_not_packed_as_it_says_is_read(encoding, data):
    assert read(encoding, data) == data


@pytest.mark.parametrize("encoding", STACKS)
def test_a_body_that_is_cut_off_never_passes_for_whole(encoding):
    data = packed(encoding)
    for end in range(4, len(data)):
        with pytest.raises(SourceError, match=r"cut off|damaged"):
            read(encoding, data[:end])


@pytest.mark.parametrize("encoding", STACKS)
def test_a_bomb_stops_at_the_limit_in_little_memory(encoding):
    bomb = packed(encoding, bytes(24 << 20))
    tracemalloc.start()
    try:
        with pytest.raises(SourceError, match=r"over the limit of 12 MB; raise limits\.body-mb"):
            read(encoding, bomb, body_mb=12)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()


def test_a_bomb_that_an_inner_layer_would_swallow_is_stopped_too():
    with pytest.raises(SourceError, match="over the limit"):
        read("gzip, gzip", packed("gzip", packed("gzip") + bytes(3 << 20)), body_mb=1)
    with pytest.raises(SourceError, match="over 10,000 parts"):
        read("zstd", packed("zstd", b"") * 10_001)
    with pytest.raises(SourceError, match="unasked"):
        read("gzip, " * 5, b"")
