"""Find inputs, name their outputs, and write files whole or not at all."""

from muslin.files.inputs import Input, find_inputs, is_file, refuse_lfs_pointer
from muslin.files.kinds import (
    MESH_SUFFIXES,
    PICTURE_OUTPUT_SUFFIXES,
    PICTURE_SIDES,
    PICTURE_SUFFIXES,
    parse_size,
)
from muslin.files.outputs import DEFAULT_OUTPUT, companion, names_a_file, plan_output, plan_outputs
from muslin.files.write import atomic_path, made_from, write_bytes

__all__ = [
    "DEFAULT_OUTPUT",
    "MESH_SUFFIXES",
    "PICTURE_OUTPUT_SUFFIXES",
    "PICTURE_SIDES",
    "PICTURE_SUFFIXES",
    "Input",
    "atomic_path",
    "companion",
    "find_inputs",
    "is_file",
    "made_from",
    "names_a_file",
    "parse_size",
    "plan_output",
    "plan_outputs",
    "refuse_lfs_pointer",
    "write_bytes",
]
