"""Reads the spaces of SMAC, ParamILS and ConfigSpace. docs/reference/files.md gives the formats.

reader       tells the formats apart
lines        PCS files, in the old style and the new
expressions  their conditions and forbidden clauses
serialized   ConfigSpace's JSON and YAML, and its live objects
builder      what the formats share: parameters, comparisons and the checks on them
"""

from tuning.pcs.builder import SpaceWithDefaults
from tuning.pcs.reader import read

__all__ = ["SpaceWithDefaults", "read"]
