"""The embedding model: where it comes from, and the vectors it has already given."""

import functools
import hashlib
import os
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

from skill_core import NotConfigured, skills_home

Vectors = NDArray[np.float32]

FOLDER_VARIABLE = "SKILLS_EMBEDDING_MODEL"
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_FILES = ("onnx/model_quantized.onnx", "tokenizer.json")
_CACHE_FORMAT = 1
_MOST_CACHED = 50_000


def download(*, offline: bool = False) -> Path:
    """The folder of the default model, fetched into the Hugging Face cache if it is not there."""
    from huggingface_hub import hf_hub_download

    paths = [hf_hub_download(REPOSITORY, name, revision=_REVISION, local_files_only=offline) for name in _FILES]
    return Path(paths[-1]).parent


class Embedder:
    def __init__(self, folder: Path, *, english_only: bool) -> None:
        # Without this, importing the runtime starts reporting to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime  # type: ignore[import-untyped]

        weights = next((path for name in ("model.onnx", "*.onnx") for path in sorted(folder.rglob(name))), None)
        if english_only:
            weights = folder / _FILES[0]
        if weights is None or not (folder / "tokenizer.json").is_file():
            raise NotConfigured(f"{FOLDER_VARIABLE} must name a folder with tokenizer.json and an .onnx file.")
        options = onnxruntime.SessionOptions()
        # Texts are short, and more threads only spin.
        options.intra_op_num_threads = 1
        try:
            self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
            self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
        except Exception as error:
            raise NotConfigured(f"The embedding model cannot be read: {error}") from error
        self.english_only = english_only
        self._inputs = [item.name for item in self._session.get_inputs()]
        stat = weights.stat()
        self._id = _digest(f"{weights.resolve()} {stat.st_size} {stat.st_mtime_ns}")

    def embed(self, text: str) -> Vectors:
        """The mean of the tokens' vectors, at unit length."""
        tokens = self._tokenizer.encode(
            text.encode(errors="replace").decode(), padding=None, truncation=Truncation(256)
        )
        ids = np.array([tokens.ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        return unit(output.reshape(-1, output.shape[-1]).mean(axis=0))

    def embed_all(self, texts: Sequence[str]) -> Vectors:
        """The same for a catalog's texts, which are kept under SKILLS_HOME so that each is embedded once."""
        path = skills_home() / "embeddings" / f"v{_CACHE_FORMAT}-{self._id}.npz"
        known: dict[str, Vectors] = {}
        with suppress(OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile), path.open("rb") as file:
            stored = np.load(file)
            known = dict(zip(stored["keys"].tolist(), stored["vectors"], strict=True))
        keys = [_digest(text) for text in texts]
        if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in known}:
            known |= {key: self.embed(text) for key, text in new.items()}
            with suppress(OSError):
                _store(path, {key: known[key] for key in (keys if len(known) > _MOST_CACHED else known)})
        return np.stack([known[key] for key in keys])


def embedder() -> Embedder:
    return _load(os.environ.get(FOLDER_VARIABLE, ""))


@functools.cache
def _load(folder: str) -> Embedder:
    if folder:
        return Embedder(Path(folder).expanduser(), english_only=False)
    try:
        found = download()
    except Exception as error:
        advice = f"Connect once, or set {FOLDER_VARIABLE} to a folder that holds a model."
        raise NotConfigured(f"{REPOSITORY} could not be fetched from Hugging Face. {advice}") from error
    return Embedder(found, english_only=True)


def unit(vectors: Vectors) -> Vectors:
    scaled: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _store(path: Path, vectors: dict[str, Vectors]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as draft:
        np.savez(draft, keys=list(vectors), vectors=np.stack(list(vectors.values())))
    Path(draft.name).replace(path)
