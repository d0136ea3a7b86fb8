"""Moved to `watchline.text.fence`."""

from watchline.text.fence import fenced as fenced
