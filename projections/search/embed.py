"""The embedding model: fetching it, knowing whether it is there, and running it.

Importing this module loads nothing heavy, and only `fetch` uses the network. Texts are embedded
one at a time, because a quantised model's output changes with the batch that a text is in.
"""

import os
from array import array
from collections.abc import Sequence
from importlib.util import find_spec
from math import hypot
from typing import TYPE_CHECKING

from evlog.eventlog import disk
from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
DIMENSIONS = 384

_TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
_SHA256 = {
    _TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    _WEIGHTS: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
_LIBRARIES = ("numpy", "onnxruntime", "tokenizers", "huggingface_hub")
_MAX_TOKENS = 256
_PATIENCE = 6.0  # Seconds for the hub's first answer.


def installed() -> bool:
    """Whether the libraries of the `semantic` extra are there."""
    return all(find_spec(name) for name in _LIBRARIES)


def available(home: Home) -> bool:
    """Whether the model has been fetched and can be run."""
    return all(os.path.isfile(_path(home, name)) for name in (_TOKENIZER, _WEIGHTS)) and installed()


def fetch(home: Home, progress: bool) -> None:
    """Download the model, unless a sound copy is there. A file appears only when it is whole."""
    if not installed():
        raise EvlogError(
            "recall works by words alone; to search by meaning too, install evlog with its "
            "`semantic` extra on a system for which onnxruntime has a wheel"
        )
    if not (wanted := _unsound(home)):
        return
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

    try:
        _reach_hub()
        home.create()
        (enable_progress_bars if progress else disable_progress_bars)()
        for name in wanted:
            damaged = os.path.exists(_path(home, name))
            folder = _path(home)
            hf_hub_download(
                MODEL, name, revision=REVISION, local_dir=folder, force_download=damaged
            )
        disk.inherit_owner(home.models)
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise EvlogError(
            f"could not download {MODEL} ({cause}); recall works by words alone "
            "until `evlog update vectors` is run with a connection"
        ) from error
    if wrong := _unsound(home):
        for name in wrong:
            disk.remove(_path(home, name))
        raise EvlogError(
            f"the downloaded {wrong[0]} of {MODEL} has the wrong SHA-256 and was deleted; recall "
            "works by words alone. Check any proxy or mirror, then run `evlog update vectors`"
        )


def _reach_hub() -> None:
    """Fail soon if the hub does not answer: a download would retry, and a name lookup can hang."""
    from threading import Thread

    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    url, errors = hf_hub_url(MODEL, _TOKENIZER, revision=REVISION), []

    def ask() -> None:
        try:
            get_hf_file_metadata(url, timeout=_PATIENCE)
        except Exception as error:
            errors.append(error)

    asking = Thread(target=ask, daemon=True)
    asking.start()
    asking.join(_PATIENCE)
    if errors:
        raise errors[0]
    if asking.is_alive():
        raise TimeoutError("the hub did not answer")


def _unsound(home: Home) -> list[str]:
    """Return the model's files that are missing, or are not those of the pinned revision."""
    import hashlib

    found = []
    for name, expected in _SHA256.items():
        try:
            with open(_path(home, name), "rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
        except FileNotFoundError:
            digest = ""
        if digest != expected:
            found.append(name)
    return found


def _path(home: Home, *name: str) -> str:
    return os.path.join(home.models, MODEL.partition("/")[2], *name)


class Embedder:
    """The loaded model. It uses one core, and any thread may call it."""

    def __init__(self, home: Home) -> None:
        if _unsound(home):
            raise EvlogError(f"the model in {_path(home)} is damaged; run `evlog update vectors`")
        # Without this, the import itself writes a device id to the disk and queues telemetry.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # Each array would round up to 2 MB.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its threads would spin with no work.
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        try:
            tokenizer = tokenizers.Tokenizer.from_file(_path(home, _TOKENIZER))
            tokenizer.padding = None
            tokenizer.truncation = tokenizers.Truncation(_MAX_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                _path(home, _WEIGHTS), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # Neither library has a base class for its errors.
            raise EvlogError(
                f"the model in {_path(home)} does not load; run `evlog update vectors`"
            ) from error

    def embed(self, text: str) -> "NDArray[np.float32]":
        """Return the unit vector of the text's first 256 tokens."""
        import numpy as np

        text = text[: _MAX_TOKENS * 8].encode(errors="replace").decode()
        ids = np.array([self._tokenizer.encode(text).ids], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean = self._session.run(None, feed)[0][0].mean(axis=0)
        return np.asarray(mean / np.linalg.norm(mean), dtype=np.float32)

    def packed(self, texts: list[str]) -> list[bytes]:
        """Return the texts' vectors as they are stored."""
        return [pack(self.embed(text).tolist()) for text in texts]


def pack(vector: Sequence[float]) -> bytes:
    """Return a vector as it is stored: its direction, in one signed byte for each dimension."""
    scale = 127 / max(map(abs, vector))
    return array("b", [round(value * scale) for value in vector]).tobytes()


def mean(packed: list[bytes]) -> bytes:
    """Return the stored vector of a memory, given those of its passages.

    It does without numpy, which a worker that has a server embed for it need not import.
    """
    if len(packed) == 1:
        return packed[0]
    total = [0.0] * DIMENSIONS
    for vector in (array("b", each) for each in packed):
        length = hypot(*vector)
        total = [held + value / length for held, value in zip(total, vector, strict=True)]
    return pack(total)
