"""Checking and campaigns on a Ray cluster."""

from cled.ray._campaign import inject
from cled.ray._scan import scan

__all__ = ["inject", "scan"]
