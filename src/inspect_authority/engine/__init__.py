"""Tokens in; letter logits and residuals out. Uses torch and transformers, never Inspect."""
