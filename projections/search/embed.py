"""The embedding model: fetching it, knowing whether it is there, and running it.

Importing this module loads nothing heavy, and only `fetch` uses the network. Texts are embedded
one at a time, because a quantised model's output changes with the batch that a text is in.
"""

import os
from importlib.util import find_spec
from typing import TYPE_CHECKING

from evlog.eventlog.errors import EvlogError
from evlog.eventlog.home import Home

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384

_TOKENIZER, _WEIGHTS = "tokenizer.json", "onnx/model_quantized.onnx"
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
        raise EvlogError("vectors need the `semantic` extra; install `evlog-memory[semantic]`")
    damaged = available(home)
    if damaged and _runs(home):
        return
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

    try:
        _reach_hub()
        home.create()
        (enable_progress_bars if progress else disable_progress_bars)()
        for name in (_TOKENIZER, _WEIGHTS):
            hf_hub_download(MODEL, name, local_dir=_path(home), force_download=damaged)
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        cause = " ".join(str(error).split())[:120] or type(error).__name__
        raise EvlogError(
            f"could not download {MODEL} ({cause}); recall works by words alone "
            "until `evlog update vectors` is run with a connection"
        ) from error


def _reach_hub() -> None:
    """Fail soon if the hub does not answer: a download would retry, and a name lookup can hang."""
    from queue import Empty, SimpleQueue
    from threading import Thread

    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    outcome: SimpleQueue[Exception | None] = SimpleQueue()

    def ask() -> None:
        try:
            get_hf_file_metadata(hf_hub_url(MODEL, _TOKENIZER), timeout=_PATIENCE)
        except Exception as error:
            outcome.put(error)
        else:
            outcome.put(None)

    Thread(target=ask, daemon=True).start()
    try:
        if error := outcome.get(timeout=_PATIENCE):
            raise error
    except Empty:
        raise TimeoutError("the hub did not answer") from None


def _runs(home: Home) -> bool:
    try:
        Embedder(home)
    except EvlogError:
        return False
    return True


def _path(home: Home, *name: str) -> str:
    return os.path.join(home.models, MODEL.partition("/")[2], *name)


class Embedder:
    """The loaded model. It uses one core, and any thread may call it."""

    def __init__(self, home: Home) -> None:
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = False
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


def pack(vector: "NDArray[np.float32]") -> bytes:
    """Return a vector as it is stored: its direction, in one signed byte for each dimension."""
    return bytes((vector * (127 / abs(vector).max())).round().astype("int8").tobytes())
