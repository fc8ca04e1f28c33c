"""A small speech encoder with random weights."""

import torch
import transformers


def save_tiny_encoder(directory, model_type="wav2vec2", seed=0):
    """Save a three-layer model with random weights in `directory`, and return it."""
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(
        model_type,
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=16,
        conv_dim=[8] * 7,
        num_conv_pos_embeddings=8,
        num_conv_pos_embedding_groups=2,
    )
    model = transformers.AutoModel.from_config(config).eval()
    model.save_pretrained(directory)
    transformers.Wav2Vec2FeatureExtractor().save_pretrained(directory)
    return model
