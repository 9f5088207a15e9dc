"""Deciding over sequences of frames, such as the frames of an utterance."""
