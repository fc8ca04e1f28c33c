"""A frozen speech encoder, pooled to the mean and standard deviation over time of each layer."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import soxr
import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import AutoConfig, AutoFeatureExtractor, AutoModel
from transformers.utils import logging

from svdcurate.dsp.signal import Float32Array, SampleSequence
from svdcurate.errors import UsageError
from svdcurate.models.torch_threads import use_single_thread

_SUPPORTED_MODEL_TYPES = ("wav2vec2", "hubert", "wavlm")
_MAX_WINDOW_S = 10  # the time and memory of attention are quadratic in the window length
_TRAINING_ONLY_WEIGHTS = {"masked_spec_embed"}

# oneDNN and torch each cache 1,024 kernels by input length. Recordings seldom share a length, and
# the caches would exceed 1 GB. Both libraries read these variables when they first run a kernel.
for _variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_variable, "16")


class SpeechEncoder:
    """The first `layer_count` layers of the pretrained model in `directory`."""

    def __init__(self, directory: Path, layer_count: int) -> None:
        try:
            with _suppress_transformers_logging():
                self._model = _load_model(directory, layer_count)
                self._feature_extractor = AutoFeatureExtractor.from_pretrained(
                    directory, trust_remote_code=False
                )
        except UsageError:  # a subclass of ValueError, and its message is complete
            raise
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise UsageError(
                f"Cannot load the encoder in {directory}: {cause}. "
                "models.embedding.model needs config.json, preprocessor_config.json and "
                "safetensors weights, as `save_pretrained` writes them."
            ) from error
        _optimize_model_for_inference(self._model)
        self._layer_outputs: list[Tensor] = []
        for layer in self._model.encoder.layers:
            layer.register_forward_hook(self._record_layer_output)

    def encode(
        self, samples: SampleSequence, sample_rate: int, max_duration_s: float
    ) -> Float32Array:
        """Return the embedding of the first `max_duration_s` seconds of `samples`.

        The shape is (layer_count, 2 * hidden_size). Each row has the means over time of the
        layer's units, followed by their standard deviations.
        """
        sample_count = min(len(samples), round(max_duration_s * sample_rate))
        encoder_sample_rate = self._feature_extractor.sampling_rate
        window_count = math.ceil(sample_count / (_MAX_WINDOW_S * sample_rate))
        window_edges = np.linspace(0, sample_count, window_count + 1).astype(int)
        moment_sums = torch.zeros((), dtype=torch.float64)
        frame_count = 0
        with torch.inference_mode(), use_single_thread():
            for start, stop in pairwise(window_edges):
                window = np.asarray(samples[start:stop])
                window = soxr.resample(window, sample_rate, encoder_sample_rate)
                inputs = self._feature_extractor(
                    window, sampling_rate=encoder_sample_rate, return_tensors="pt"
                )
                self._layer_outputs.clear()
                self._model(inputs["input_values"])
                frames = torch.cat(self._layer_outputs).double()
                moment_sums = moment_sums + torch.stack([frames.sum(1), frames.square().sum(1)])
                frame_count += frames.shape[1]
            mean, mean_square = moment_sums / frame_count
            std = (mean_square - mean**2).clamp(min=0).sqrt()
            return torch.hstack([mean, std]).float().numpy()

    def _record_layer_output(self, layer: nn.Module, inputs: Any, output: Any) -> None:
        self._layer_outputs.append(output[0] if isinstance(output, tuple) else output)


def _load_model(directory: Path, layer_count: int) -> Any:
    """Return the model in `directory` in evaluation mode, truncated to `layer_count` layers."""
    config = AutoConfig.from_pretrained(directory, trust_remote_code=False)
    if config.model_type not in _SUPPORTED_MODEL_TYPES:
        raise UsageError(
            f"models.embedding.model has the unsupported model type {config.model_type!r}. "
            f"Use one of {', '.join(_SUPPORTED_MODEL_TYPES)}."
        )
    if layer_count > config.num_hidden_layers:
        raise UsageError(
            f"models.embedding.layers is {layer_count}, and the encoder has "
            f"{config.num_hidden_layers}. Set it to at most {config.num_hidden_layers}."
        )
    config.num_hidden_layers = layer_count
    model, loading_info = AutoModel.from_pretrained(
        directory,
        config=config,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # transformers initializes missing weights at random.
    if missing_weights := set(loading_info["missing_keys"]) - _TRAINING_ONLY_WEIGHTS:
        raise ValueError(f"the weight {min(missing_weights)} is missing")
    return model.eval()


class _OneDnnLinear(nn.Module):
    """A float32 linear layer that runs on oneDNN, which is faster than BLAS on some CPUs."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        # WavLM's attention reads these two attributes.
        self.weight = linear.weight
        self.bias = linear.bias
        self._onednn_parameters = [
            parameter.detach().to_mkldnn() for parameter in linear.parameters()
        ]

    def forward(self, x: Tensor) -> Tensor:
        return nn.functional.linear(x.contiguous().to_mkldnn(), *self._onednn_parameters).to_dense()


def _optimize_model_for_inference(model: nn.Module) -> None:
    """Precompute the normalized weights of `model`, and move its linear layers to oneDNN."""
    for module in list(model.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
        for name, child in list(module.named_children()):
            if isinstance(child, nn.Linear) and torch.backends.mkldnn.is_available():
                setattr(module, name, _OneDnnLinear(child))


@contextmanager
def _suppress_transformers_logging() -> Iterator[None]:
    """Disable progress bars and warnings, which would list every weight of the unused layers."""
    previous_verbosity = logging.get_verbosity()
    was_progress_bar_enabled = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(previous_verbosity)
        if was_progress_bar_enabled:
            logging.enable_progress_bar()
