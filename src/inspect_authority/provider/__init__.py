"""The `hooked` model provider: it batches Inspect's requests for the engine."""
