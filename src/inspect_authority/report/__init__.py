"""Figures, tables and the HTML page."""

from .writing import Report, write_report

__all__ = ["Report", "write_report"]
