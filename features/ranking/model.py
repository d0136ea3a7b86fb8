"""Runs the sentence-embedding model. Needs the `semantic` extra."""

import os
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from watchline.cli.console import progress_bar
from watchline.events.errors import WatchlineError
from watchline.features.semantic.model_files import ModelFiles, first_line
from watchline.features.semantic.vectors import kept_vectors

Vector = NDArray[np.float32]

_TOKENS = 128
_PACKED = "<f2"
"""Vectors are stored as 16-bit floats, half the model's size. `embed` rounds new ones alike, so that results agree."""
_THREADS = 8
_TITLES_KEPT = 5000
_TEXTS_FOR_A_PROGRESS_BAR = 200


def identity_of(files: ModelFiles) -> bytes:
    """Identifies everything that a packed vector depends on, besides its text."""
    return files.digest() + f"{_TOKENS}{_PACKED}".encode()


class EmbeddingModel:
    def __init__(self, files: ModelFiles, kept: Path | None = None) -> None:
        """`kept` is the vector cache file that `run` and `serve` fill."""
        self._vector = _loaded(files, files.stamp()).vector
        self._kept = (kept, identity_of(files)) if kept and kept.exists() else None
        self._known: dict[str, Vector] = {}
        self._recent = lru_cache(_TITLES_KEPT)(self._vector)

    def closeness(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The cosine of each pair. Unlike `embed`, it caches only recent vectors, so a server's memory is bounded."""
        return [float(self._recent(one) @ self._recent(other)) for one, other in pairs]

    def embed(self, texts: Iterable[str]) -> dict[str, Vector]:
        """Each text's vector, of length 1."""
        texts = list(texts)
        if new := [text for text in dict.fromkeys(texts) if text not in self._known]:
            packed = kept_vectors(*self._kept, new) if self._kept else {}
            packed |= self._made([text for text in new if text not in packed])
            matrix = np.frombuffer(b"".join(packed.values()), _PACKED).astype(np.float32).reshape(len(packed), -1)
            self._known.update(zip(packed, matrix, strict=True))
        return {text: self._known[text] for text in texts}

    def packed(self, texts: Sequence[str], *, is_urgent: bool = True) -> Generator[bytes, None, None]:
        """Yield each text's vector as the bytes to store. Closing the generator cancels the rest."""
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS) if is_urgent else 1)
        try:
            yield from (vector.astype(_PACKED).tobytes() for vector in pool.map(self._vector, texts))
        finally:
            pool.shutdown(cancel_futures=True)

    def _made(self, texts: list[str]) -> dict[str, bytes]:
        with closing(self.packed(texts)) as vectors:
            if len(texts) < _TEXTS_FOR_A_PROGRESS_BAR:
                return dict(zip(texts, vectors, strict=True))
            made: dict[str, bytes] = {}
            with progress_bar("Reading items") as progress:
                for text, vector in zip(texts, vectors, strict=True):
                    made[text] = vector
                    progress(len(made), len(texts))
            return made


class _Network:
    def __init__(self, files: ModelFiles) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        # One text is too little work to split among threads, so `packed` gives each thread its own text instead.
        options.intra_op_num_threads = 1
        try:
            tokenizer = Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding = None
            tokenizer.truncation = Truncation(max_length=_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(files.weights, options, providers=["CPUExecutionProvider"])
            self._inputs = [given.name for given in self._session.get_inputs()]
            self.vector("")
        except Exception as error:  # Neither library's errors share a narrower root.
            raise WatchlineError(
                f"{files.tokenizer.parent} holds no sentence-embedding model that works ({first_line(error)}); "
                "fetch its files again, or name another model"
            ) from error

    def vector(self, text: str) -> Vector:
        # Texts are not batched: a quantised model scales by its whole input, so they would affect each other.
        ids = np.array([self._tokenizer.encode(text.encode(errors="ignore").decode()).ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        (tokens,) = self._session.run(["last_hidden_state"], {name: given[name] for name in self._inputs})
        mean: Vector = tokens[0].mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))


@lru_cache(maxsize=1)
def _loaded(files: ModelFiles, stamp: str) -> _Network:
    """Load the model once for both stories and the vector cache. A new `stamp` makes it load again."""
    return _Network(files)
