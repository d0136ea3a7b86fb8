import pytest

from support.project import source
from support.site import post


@pytest.mark.slow
@pytest.mark.parametrize("as_json", [False, True])
def test_a_download_is_announced_on_stderr_unless_json_is_asked_for(inline, site, tmp_path, monkeypatch, as_json):
    def offer(name, body):
        def reply(request):
            headers = {"etag": f'"{len(body)}"', "x_repo_commit": "1" * 40, "content_length": len(body)}
            request.reply(200, b"" if request.command == "HEAD" else body, **headers)

        site.handle(f"/some/model/resolve/main/{name}", reply)

    offer("tokenizer.json", b"{}")
    offer("onnx/model.onnx", bytes(3_000_000))
    site.answer("/some/model/resolve/main/onnx/model_quantized.onnx", 404, x_error_code="EntryNotFound")
    monkeypatch.setenv("HF_ENDPOINT", site.url("").rstrip("/"))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    inline.watch(source("A", site.feed("/a", post("a"))))
    asked = ("--checkpoint", "2020-01-01", "--interests", "post", "--model", "some/model", *["--json"] * as_json)
    done = inline.finish(inline.start("review", *asked))
    announcement = f'downloading the model "some/model" (3 MB) from Hugging Face to {tmp_path}'
    assert (done.code, announcement in done.err, "download" in done.out.replace('"downloads"', "")) == (
        0,
        not as_json,
        False,
    )
    assert "holds no sentence-embedding model that works" in done.err  # So the files did arrive.
