"""The part of BigDL's protobuf schema that we use, built at import so that no protoc is needed.

Only the field numbers and wire types are BigDL's. Enums are read as the integers that they are on the
wire, and protobuf skips the fields that are left out.
"""

import enum
from typing import Any, TypeAlias

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Message: TypeAlias = Any
"""An instance of one of the classes made here."""

SCALA_ROOT = "com.intel.analytics.bigdl."
INLINE_STORAGES = "global_storage"
OURS = "bigdl_lite."
"""Starts the names of attributes that hold what BigDL's files don't. BigDL skips them."""
ONLY_WRAPS = OURS + "wrapper"
SAME_AS = OURS + "same_as"
STANDS_FOR = OURS + "stands_for"
CHECKSUM = OURS + "sha256"
INITIALIZERS = OURS + "initializers"
CUSTOM = "custom."
"""Starts the kind of a layer whose class is not in the catalog. The class's name follows."""
KERAS_KIND, KERAS_SHAPE = OURS + "keras", OURS + "keras_input_shape"
MAX_INT32 = 2**31 - 1
"""The most bytes in a model file, and the most elements in a storage."""


class DataType(enum.IntEnum):
    """What an attribute, an array or a tensor holds."""

    INT32 = 0
    INT64 = 1
    FLOAT = 2
    DOUBLE = 3
    STRING = 4
    BOOL = 5
    BYTES = 8
    REGULARIZER = 9
    TENSOR = 10
    MODULE = 13
    TABLE = 14
    ARRAY = 15
    DATA_FORMAT = 16
    CUSTOM = 17
    SHAPE = 18


# Each field is "number [repeated|optional] type name". An optional one is written even when it is zero.
_MESSAGES = {
    "Module": (
        "1 string name",
        "2 repeated bytes children",  # modules, parsed level by level so that we can count the levels
        "3 Tensor weight",
        "4 Tensor bias",
        "5 repeated string predecessors",
        "7 string type",
        "8 repeated Entry attributes",
        "9 string version",
        "10 bool training",
        "11 string name_postfix",
        "12 int32 id",
        "13 Shape input_shape",
        "15 bool has_parameters",
        "16 repeated Tensor parameters",
    ),
    "Tensor": (
        "1 int32 data_type",
        "2 repeated int32 shape",
        "3 repeated int32 strides",
        "4 int32 offset",
        "5 int32 dimensions",
        "6 int32 elements",
        "8 Storage storage",
        "9 int32 id",
    ),
    # A packed run of floats is a byte string on the wire, and NumPy takes that without a loop.
    "Storage": ("1 int32 data_type", "2 repeated bytes floats", "3 repeated bytes doubles", "9 int32 id"),
    # A map is a list of such entries on the wire.
    "Entry": ("1 string key", "2 Attribute value"),
    "Attribute": (
        "1 int32 data_type",
        "3 optional int32 int32",
        "4 optional int64 int64",
        "5 optional float float",
        "6 optional double double",
        "7 optional string string",
        "8 optional bool bool",
        "9 Regularizer regularizer",
        "10 Tensor tensor",
        "13 optional bytes module",
        "14 Table table",
        "15 Array array",
        "16 optional int32 data_format",
        "18 Shape shape",
        "100 optional bytes bytes",  # ours alone
    ),
    "Array": (
        "1 int32 size",
        "2 int32 data_type",
        "3 repeated int32 int32",
        "7 repeated string string",
        "13 repeated bytes modules",
    ),
    "Table": ("1 string name", "2 repeated Entry entries"),
    "Shape": ("1 bool is_table", "2 int32 size", "3 repeated int32 sizes", "4 repeated Shape parts"),
    "Regularizer": ("1 int32 kind", "2 repeated double factors"),
}


def _module_class() -> Any:
    field_type = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="model.proto", package="bigdl_lite", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, *label, kind, name in map(str.split, fields):
            field = message.field.add(name=name, number=int(number), label=field_type.LABEL_OPTIONAL)
            if kind in _MESSAGES:
                field.type, field.type_name = field_type.TYPE_MESSAGE, f".bigdl_lite.{kind}"
            else:
                field.type = getattr(field_type, f"TYPE_{kind.upper()}")
            if label == ["repeated"]:
                field.label = field_type.LABEL_REPEATED
            elif label == ["optional"]:
                field.proto3_optional, field.oneof_index = True, len(message.oneof_decl)
                message.oneof_decl.add(name=f"_{name}")
    pool = descriptor_pool.DescriptorPool()  # our own, so that BigDL's names can be loaded beside it
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("bigdl_lite.Module"))


ModuleMessage = _module_class()


def node_name(module: Message) -> str:
    """The name by which a graph refers to a module."""
    return str(module.name or module.type.rpartition(".")[2] + module.name_postfix)
