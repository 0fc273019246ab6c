"""The one definition of what a log and its activation files hold. See docs/log-format.md."""
