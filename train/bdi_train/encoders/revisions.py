"""The pinned Hugging Face Hub revisions of the default models."""

# The starter's calibration and the bundled SpanEmo adapter are valid only for these exact weights.
PINNED_REVISIONS = {
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "sentence-transformers/all-mpnet-base-v2": "e8c3b32edf5434bc2275fc9bab85f82640a19130",
}


def get_revision(model_name: str) -> str:
    """Return the commit that `model_name` is pinned to, or "main" if it is not pinned."""
    return PINNED_REVISIONS.get(model_name, "main")
