import os
import subprocess
import sys

import pytest

from watchline.events.errors import UsageError, WatchlineError
from watchline.features.ranking import Text, open_ranker

TEXTS = [Text("SQLite notes", "")]


@pytest.fixture
def no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)


def python(code, **environment):
    code = f"import sys; from watchline.features.ranking import *\n{code}"
    return subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True)


def test_without_the_extra_auto_uses_terms_and_says_nothing(no_extra, caplog):
    ranker = open_ranker("auto")
    assert ranker.relevance(["sqlite"], TEXTS)[0]
    assert (ranker.name, caplog.text) == ("terms", "")


def test_without_the_extra_semantic_says_how_to_install_it(no_extra):
    with pytest.raises(UsageError, match=r'pip install "\.\[semantic\]"'):
        open_ranker("semantic")


def test_without_the_model_auto_uses_terms_and_says_why_once(tmp_path, caplog):
    ranker = open_ranker("auto", str(tmp_path))
    for _ in range(2):
        assert ranker.relevance(["sqlite"], TEXTS)[0]
    assert ranker.name == "terms"
    assert caplog.text.count(f"ranking by terms alone: {tmp_path} is not a model's folder") == 1


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"nowhere is not a model's folder: it needs tokenizer\.json"):
        open_ranker("semantic", str(tmp_path / "nowhere")).relevance(["sqlite"], TEXTS)


def test_damaged_files_are_named(tmp_path):
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("<html>")
    with pytest.raises(WatchlineError, match="holds no sentence-embedding model that works"):
        open_ranker("semantic", str(tmp_path)).relevance(["sqlite"], TEXTS)


def test_a_hub_that_lacks_the_model_leaves_terms(site, tmp_path):
    done = python(
        "ranker = open_ranker('auto', 'some/model'); print(bool(ranker.relevance(['a'], [Text('a', '')])[0]))",
        HF_ENDPOINT=site.url("").rstrip("/"),
        HF_HOME=str(tmp_path),
        HF_HUB_CACHE=str(tmp_path),
    )
    assert done.stdout == "True\n"
    assert 'ranking by terms alone: cannot download the model "some/model"' in done.stderr


def test_nothing_to_rank_loads_nothing(tmp_path):
    done = python(
        f"ranker = open_ranker('semantic', {str(tmp_path)!r}); one = [Text('a', '')]\n"
        "print(ranker.relevance(['a'], []), ranker.relevance([], one), ranker.similar(one))\n"
        "print({'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert done.stdout == "[] [None] []\nset()\n"


def test_a_forbidden_download_is_not_blamed_on_the_network(site, tmp_path):
    done = python(
        "open_ranker('auto', 'some/model').relevance(['a'], [Text('a', '')])",
        HF_ENDPOINT=site.url("").rstrip("/"),
        HF_HUB_OFFLINE="1",
        HF_HOME=str(tmp_path),
        HF_HUB_CACHE=str(tmp_path),
    )
    assert "HF_HUB_OFFLINE forbids that" in done.stderr
    assert site.paths() == []
