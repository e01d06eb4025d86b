"""The lab's faults in any model of transformers, on any device."""

from cled.torch._campaign import generate, inject
from cled.torch._convert import convert
from cled.torch._faults import flipped
from cled.torch._subject import Subject

__all__ = ["Subject", "convert", "flipped", "generate", "inject"]
