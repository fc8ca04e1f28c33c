"""Loading of the frozen speech encoder, and its pooled embeddings."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

from svdcurate.errors import SvdcurateError
from svdcurate.models.embeddings.encoder import SpeechEncoder
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support.helpers import (
    make_vowel,
)
from tests.unit.models.embeddings.helpers import save_tiny_encoder

DOWNLOAD_FAILED_STATUS = 3
DOWNLOAD_SCRIPT = f"""
import sys
from pathlib import Path
from svdcurate.models.embeddings.encoder_source import resolve_encoder_directory
from svdcurate.workspace.paths import Workspace
try:
    print(resolve_encoder_directory(Workspace(Path(sys.argv[1]))))
except Exception as error:
    assert str(error).startswith("Cannot download")
    print(error)
    sys.exit({DOWNLOAD_FAILED_STATUS})
"""


def compute_hidden_states(model, samples):
    """Return the outputs of the first two layers, as transformers computes them."""
    inputs = transformers.Wav2Vec2FeatureExtractor()(samples, sampling_rate=16_000)
    with torch.no_grad():
        output = model(torch.tensor(inputs["input_values"][0])[None], output_hidden_states=True)
    return torch.cat(output.hidden_states[1:3]).numpy()


@pytest.mark.slow
@pytest.mark.parametrize("model_type", ["wav2vec2", "hubert", "wavlm"])
def test_encode_pools_hidden_states_over_windows_up_to_max_duration(tmp_path, model_type):
    model = save_tiny_encoder(tmp_path, model_type)
    samples = np.random.default_rng(0).normal(size=16_000 * 30).astype("float32")
    windows = np.split(samples[: 16_000 * 12], 2)
    frames = np.hstack([compute_hidden_states(model, window) for window in windows])
    expected = np.hstack([frames.mean(1), frames.std(1)])
    actual = SpeechEncoder(tmp_path, 2).encode(samples, 16_000, max_duration_s=12)
    np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_speech_encoder_rejects_too_many_layers(tmp_path):
    save_tiny_encoder(tmp_path)
    with pytest.raises(SvdcurateError, match="layers is 4, and the encoder has 3"):
        SpeechEncoder(tmp_path, 4)


def test_speech_encoder_rejects_pickled_weights(tmp_path):
    model = save_tiny_encoder(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    with pytest.raises(SvdcurateError, match="safetensors weights"):
        SpeechEncoder(tmp_path, 2)


@pytest.mark.slow
def test_default_encoder_separates_noisy_from_clean_vowels():
    # The test suite sets HF_HUB_OFFLINE, which the client reads at import, so use a subprocess.
    environment = {key: value for key, value in os.environ.items() if key != "HF_HUB_OFFLINE"}
    command = [sys.executable, "-c", DOWNLOAD_SCRIPT, TEMPLATE_DIRECTORY]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode == DOWNLOAD_FAILED_STATUS:
        pytest.skip(result.stdout)
    assert result.returncode == 0, result.stderr
    encoder = SpeechEncoder(Path(result.stdout.strip()), 2)
    vowels = [make_vowel(seed=seed, hnr_db=hnr_db) for seed, hnr_db in enumerate((30, 30, 3, 3))]
    embeddings = np.stack([encoder.encode(vowel.astype("float32"), 25_000, 60) for vowel in vowels])
    assert embeddings.shape == (4, 2, 2 * 768)
    distances = np.linalg.norm(embeddings[:, None, 1] - embeddings[:, 1], axis=2)
    nearest_neighbours = distances.argsort()[:, 1]
    assert list(nearest_neighbours) == [1, 0, 3, 2]
