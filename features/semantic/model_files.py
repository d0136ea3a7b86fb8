"""Finds and downloads the embedding model's files. Even a run with no news imports this, so it loads nothing heavy."""

import logging
from hashlib import file_digest, sha256
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from watchline.events.errors import UsageError, WatchlineError
from watchline.plugins import DOWNLOADS
from watchline.system.files import storage

announcements = logging.getLogger(DOWNLOADS)

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
_EXTRA = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_TOKENIZER = "tokenizer.json"
_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")


class ModelFiles(NamedTuple):
    tokenizer: Path
    weights: Path

    def stamp(self) -> str:
        """The files' sizes and change times: a cheap way to tell whether they have changed."""
        with storage("read", self.tokenizer.parent):
            return str([(stat.st_size, stat.st_ctime_ns) for stat in map(Path.stat, self)])

    def digest(self) -> bytes:
        """A hash of the files' content, which identifies the model whatever its name."""
        digest = sha256()
        for path in self:
            with storage("read", path), path.open("rb") as file:
                digest.update(file_digest(file, sha256).digest())
        return digest.digest()


def has_extra() -> bool:
    return all(find_spec(name) for name in _EXTRA)


def on_disk(name: str) -> ModelFiles | None:
    """Find the model's files without any request, or return None. `name` is a folder, or a name on Hugging Face."""
    folder = Path(name).expanduser()
    try:
        if not _is_folder(name):
            # This is the cache's documented layout. The client's own look-up is slow to import.
            from huggingface_hub.constants import HF_HUB_CACHE

            cached = Path(HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
            folder = cached / "snapshots" / (cached / "refs" / "main").read_text().strip()
        weights = next((folder / file for file in _WEIGHTS if (folder / file).is_file()), None)
        return ModelFiles(folder / _TOKENIZER, weights) if weights and (folder / _TOKENIZER).is_file() else None
    except (OSError, ValueError):
        return None


def obtained(name: str) -> ModelFiles:
    """The model's files, downloaded first if they are not on disk."""
    if files := on_disk(name):
        return files
    if _is_folder(name):
        needs = f"it needs {_TOKENIZER}, and one of {', '.join(_WEIGHTS)}"
        raise UsageError(f"{Path(name).expanduser()} is not a model's folder: {needs}")
    from huggingface_hub import constants

    if constants.HF_HUB_OFFLINE:
        raise WatchlineError(
            f'the model "{name}" has not been downloaded, and --offline or HF_HUB_OFFLINE forbids that; '
            "run once without, or give a folder that holds it"
        )
    try:
        files = _download(name)
    except Exception as error:  # The client lets its HTTP library's errors through.
        raise WatchlineError(
            f'cannot download the model "{name}" from Hugging Face ({first_line(error)}); '
            "check its name and the network, or give a folder that holds it"
        ) from error
    if not files:
        raise UsageError(f'the model "{name}" has no ONNX weights; name one with {" or ".join(_WEIGHTS[:2])}')
    return files


def _is_folder(name: str) -> bool:
    return name.startswith((".", "~", "/")) or Path(name).exists()


def _download(name: str) -> ModelFiles | None:
    """Download the model, or return None if it has no ONNX weights. Progress bars go to stderr, if it is a terminal."""
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    tokenizer_size = get_hf_file_metadata(hf_hub_url(name, _TOKENIZER)).size or 0
    for weights in _WEIGHTS:
        try:
            size = tokenizer_size + (get_hf_file_metadata(hf_hub_url(name, weights)).size or 0)
        except RemoteEntryNotFoundError:
            continue
        announcements.warning(
            'downloading the model "%s" (%.0f MB) from Hugging Face to %s, which is needed only once',
            *(name, max(size / 1e6, 1), constants.HF_HUB_CACHE),
        )
        if not announcements.isEnabledFor(logging.WARNING):
            disable_progress_bars()
        return ModelFiles(*(Path(hf_hub_download(name, file)) for file in (_TOKENIZER, weights)))
    return None


def first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
