"""The sentence classifier: its model-written corpus, its training and its trained weights."""
