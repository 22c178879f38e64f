"""The values of a model's settings, shared by training, the manifest and the command line."""

from typing import Literal

DecoderName = Literal["joint", "independent"]
FeatureName = Literal["empath", "emotion-dynamics"]
PoolingName = Literal["tokens", "posts", "relevance"]
# What maps a feature vector to option probabilities.
ClassifierName = Literal["forests", "heads"]
# The hidden states that a graph sums: those of every token, or that of the first token.
States = Literal["mean", "cls"]
WindowMode = Literal["per-post", "joined"]
