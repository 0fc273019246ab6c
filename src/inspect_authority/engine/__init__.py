"""Tokens in; letter logits, residuals and replies out. Uses torch and transformers, never Inspect."""
