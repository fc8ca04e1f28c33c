"""Compare the encoder's CPU time on one core with that of the full `transformers` model."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
import torch
from huggingface_hub import snapshot_download
from transformers import AutoFeatureExtractor, AutoModel

from benchmarks.common import find_sample_directory, measure_cpu_seconds, print_table
from svdcurate.models.embeddings.encoder import SpeechEncoder
from svdcurate.models.estimators.embedding import Settings

MODEL_SAMPLE_RATE = 16_000
PHRASE_COUNT = 15


def main():
    """Encode phrases with both implementations, and print their times and maximum difference."""
    sample_directory = find_sample_directory()
    if sample_directory is None:
        return
    torch.set_num_threads(1)
    settings = Settings()
    model_name, revision = settings.model.split("@")
    model_directory = snapshot_download(
        model_name, revision=revision, allow_patterns=["*.json", "*.safetensors"]
    )
    encoder = SpeechEncoder(Path(model_directory), settings.layers)
    reference_model = AutoModel.from_pretrained(model_directory)
    feature_extractor = AutoFeatureExtractor.from_pretrained(model_directory)
    embeddings = []
    reference_embeddings = []

    def encode_file_with_svdcurate(path):
        samples, sample_rate = soundfile.read(path, dtype="float32")
        embeddings.append(encoder.encode(samples, sample_rate, settings.seconds))

    @torch.inference_mode()
    def encode_file_with_transformers(path):
        samples, sample_rate = soundfile.read(path, dtype="float32")
        samples = soxr.resample(samples, sample_rate, MODEL_SAMPLE_RATE)
        inputs = feature_extractor(samples, sampling_rate=MODEL_SAMPLE_RATE, return_tensors="pt")
        frames = torch.cat(reference_model(**inputs, output_hidden_states=True).hidden_states[1:])
        pooled_frames = torch.hstack([frames.mean(1), frames.std(1, correction=0)])
        reference_embeddings.append(pooled_frames[: settings.layers].numpy())

    warm_up_path, *paths = sorted(sample_directory.glob("audio/*-phrase.flac"))[: PHRASE_COUNT + 1]
    encode_file_with_svdcurate(warm_up_path)
    encode_file_with_transformers(warm_up_path)
    seconds = 0.0
    reference_seconds = 0.0
    for path in paths:
        seconds += measure_cpu_seconds(encode_file_with_svdcurate, path)
        reference_seconds += measure_cpu_seconds(encode_file_with_transformers, path)

    max_difference = np.abs(np.subtract(embeddings, reference_embeddings)).max()
    row = (
        len(paths),
        f"{1000 * seconds / len(paths):.0f}",
        f"{1000 * reference_seconds / len(paths):.0f}",
        f"{reference_seconds / seconds:.1f}",
        f"{max_difference:.0e}",
    )
    header = ("Phrases", "svdcurate, ms", "transformers, ms", "Ratio", "Maximum difference")
    print_table("Encoding a phrase, CPU time on one core", header, [row])
