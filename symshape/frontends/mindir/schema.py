"""The protobuf messages of a MindIR file, with only the fields that we read. protobuf skips the others."""

from __future__ import annotations

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is "number name type", where * marks a repeated one. Text is read as bytes, since it need not be UTF-8.
_MESSAGES = {
    "Model": "1 ir_version bytes, 2 producer_name bytes, 5 model_version bytes, 7 graph Graph, 8 functions *Graph, "
    "10 little_endian bool, 12 primitives *Primitive, 13 mind_ir_version int64",
    "Graph": "1 node *Node, 2 name bytes, 3 parameter *Tensor, 5 input *ValueInfo, 6 output *ValueInfo",
    "Node": "1 input *bytes, 2 output *bytes, 4 op_type bytes, 5 attribute *Attribute, 7 domain bytes",
    "Primitive": "1 name bytes, 2 op_type bytes, 3 attribute *Attribute",
    "ValueInfo": "1 name bytes, 2 tensor *Tensor, 5 attr_info Attribute",
    "Tensor": "1 dims *int64, 2 data_type int32, 7 name bytes, 9 raw_data bytes, 12 external_data External, "
    "13 ref_key bytes, 16 compression_type int32",
    "External": "1 location bytes",
    "Attribute": "1 name bytes, 2 f float, 3 i int64, 4 d double, 5 s bytes, 8 floats *float, 9 doubles *double, "
    "10 ints *int64, 11 strings *bytes, 12 tensors *Tensor, 16 type int32, 17 values *Attribute, 18 seq_info SeqInfo",
    "SeqInfo": "1 is_dyn_len bool",
}


def _model_class() -> Any:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="mindir.proto", package="mindir", syntax="proto2")
    for title, fields in _MESSAGES.items():
        message = file.message_type.add(name=title)
        for number, name, kind in map(str.split, fields.split(", ")):
            label = field.LABEL_REPEATED if kind.startswith("*") else field.LABEL_OPTIONAL
            added, kind = message.field.add(name=name, number=int(number), label=label), kind.lstrip("*")
            if kind in _MESSAGES:
                added.type, added.type_name = field.TYPE_MESSAGE, f".mindir.{kind}"
            else:
                added.type = getattr(field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("mindir.Model"))


Model = _model_class()
