"""The sentence-embedding model: finding its files, and running it. Needs the `semantic` extra."""

import logging
import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from tokenizers import Tokenizer, Truncation

from watchline.events.errors import UsageError, WatchlineError

logger = logging.getLogger(__name__)

Vector = NDArray[np.float32]

_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENS = 128
_THREADS = 8
_TITLES_KEPT = 5000
_TEXTS_FOR_A_PROGRESS_BAR = 200


class EmbeddingModel:
    def __init__(self, name: str) -> None:
        tokenizer_file, weights = _files(name)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # One text is too little work to split, so each of our threads takes a text of its own.
        options.intra_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_file(str(tokenizer_file))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self._vector("")
        except Exception as error:  # Neither library's errors share a narrower root.
            raise WatchlineError(
                f"{tokenizer_file.parent} holds no sentence-embedding model that works ({_first_line(error)}); "
                "fetch its files again, or name another model"
            ) from error
        self._known: dict[str, Vector] = {}
        self._recent = lru_cache(_TITLES_KEPT)(self._vector)

    def closeness(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The cosine of each pair. Unlike `embed`, it keeps only the latest vectors, since a server never ends."""
        return [float(self._recent(one) @ self._recent(other)) for one, other in pairs]

    def embed(self, texts: Iterable[str]) -> dict[str, Vector]:
        """Each text's vector, of length 1."""
        texts = list(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            self._embed_new(new)
        return {text: self._known[text] for text in texts}

    def _embed_new(self, new: list[str]) -> None:
        console = Console(stderr=True)
        quiet = len(new) < _TEXTS_FOR_A_PROGRESS_BAR or not console.is_terminal
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS)) as pool:
            vectors = pool.map(self._vector, new)
            shown = track(vectors, "Reading items", len(new), console=console, transient=True, disable=quiet)
            try:
                self._known.update(zip(new, shown, strict=True))
            finally:
                pool.shutdown(cancel_futures=True)  # Or Ctrl-C would wait for all the rest.

    def _vector(self, text: str) -> Vector:
        # Texts are not batched: a quantised model scales by its whole input, so they would affect each other.
        ids = np.array([self._tokenizer.encode(text.encode(errors="ignore").decode()).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (tokens,) = self._session.run(["last_hidden_state"], {name: given[name] for name in self._inputs})
        mean: Vector = tokens[0].mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))


def _files(name: str) -> tuple[Path, Path]:
    folder = Path(name).expanduser()
    if not folder.exists() and not name.startswith((".", "~", "/")):
        return _from_hub(name)
    weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
    if not weights or not (folder / _TOKENIZER).is_file():
        raise UsageError(f"{folder} is not a model's folder: it needs {_TOKENIZER}, and one of {', '.join(_WEIGHTS)}")
    return folder / _TOKENIZER, weights


def _from_hub(name: str) -> tuple[Path, Path]:
    # It is slow to import, and a model in a folder does not need it.
    from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        # Once the files are here, no request is made.
        tokenizer, *weights = (try_to_load_from_cache(name, file) for file in (_TOKENIZER, *_WEIGHTS))
        if isinstance(tokenizer, str) and (cached := next((file for file in weights if isinstance(file, str)), None)):
            return Path(tokenizer), Path(cached)
        if not constants.HF_HUB_OFFLINE:
            logger.warning('downloading the model "%s" from Hugging Face, which is needed only once', name)
        tokenizer = hf_hub_download(name, _TOKENIZER)
        for file in _WEIGHTS:
            try:
                return Path(tokenizer), Path(hf_hub_download(name, file))
            except RemoteEntryNotFoundError:
                continue
    except Exception as error:  # The client lets its HTTP library's errors through.
        if constants.HF_HUB_OFFLINE:
            raise WatchlineError(
                f'the model "{name}" has not been downloaded, and --offline or HF_HUB_OFFLINE forbids that; '
                "run once without, or give a folder that holds it"
            ) from error
        raise WatchlineError(
            f'cannot download the model "{name}" from Hugging Face ({_first_line(error)}); '
            "check its name and the network, or give a folder that holds it"
        ) from error
    raise UsageError(f'the model "{name}" has no ONNX weights; name one with {" or ".join(_WEIGHTS[:2])}')


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
