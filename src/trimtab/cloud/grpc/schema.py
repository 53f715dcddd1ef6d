"""The messages, as far as trimtab reads or writes them. They are built on import, so nothing is generated.

Only numbers and types go over the wire, so the names are ours, and messages that look alike share one definition.
Cluster Autoscaler 1.35 gave some fields new numbers. No number was reused, so we send both and read either; a name
that begins with `old_` is for the servers before it. An embedded message and its bytes look the same.
"""

from types import SimpleNamespace

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

# Each field is "NUMBER NAME TYPE". `*T` repeats, and `{T}` maps strings to T.
_KUBERNETES = {
    "Node": "1 metadata Meta, 2 spec NodeSpec, 3 status NodeStatus",
    "Pod": "1 metadata Meta, 2 spec PodSpec",
    "Meta": "1 name string, 3 namespace string, 5 uid string, 8 created Time, 11 labels {string}, 13 owners *Owner",
    "Owner": "1 kind string, 3 name string, 6 controller bool",
    "NodeSpec": "5 taints *Taint",
    "Taint": "1 key string, 2 value string, 3 effect string",
    "NodeStatus": "1 capacity {Text}, 2 allocatable {Text}, 7 system System",
    "System": "9 os string, 10 arch string",
    "PodSpec": """2 containers *Container, 7 selector {string}, 18 affinity Affinity, 19 scheduler string,
        22 tolerations *Toleration, 25 priority int32""",
    "Container": "1 name string, 8 resources Resources",
    "Resources": "1 limits {Text}, 2 requests {Text}",
    "Toleration": "1 key string, 2 operator string, 3 value string, 4 effect string",
    "Affinity": "1 node NodeAffinity",
    "NodeAffinity": "1 required Terms",
    "Terms": "1 terms *Term",
    "Term": "1 labels *Requirement, 2 fields *Requirement",
    "Requirement": "1 key string, 2 operator string, 3 values *string",
}
_PROVIDER = {
    "Groups": "1 groups *Group",
    "GroupOfNode": "1 group Group",
    "Group": "1 id string, 2 min_size int32, 3 max_size int32",
    "AboutNode": "1 node NamedNode",
    "NamedNode": "1 provider_id string, 2 name string, 3 labels {string}, 4 annotations {string}",
    "Size": "1 size int32",
    "Resize": "1 delta int32, 2 id string",
    "Delete": "1 nodes *NamedNode, 2 id string",
    "Instances": "1 instances *Instance",
    "Instance": "1 id string, 2 status InstanceStatus",
    "InstanceStatus": "1 state int32, 2 error InstanceError",
    "InstanceError": "1 code string, 2 message string",
    "Template": "1 old_node Node, 2 node Node",
    "PriceQuery": "1 node NamedNode, 2 old_start Time, 3 old_end Time, 4 start Time, 5 end Time",
    "Price": "1 price double",
    "OptionsQuery": "1 id string, 2 defaults Options",
    "GroupOptions": "1 options Options",
    "Options": """1 scale_down_utilization_threshold double, 2 scale_down_gpu_utilization_threshold double,
        3 old_scale_down_unneeded_time Nanoseconds, 4 old_scale_down_unready_time Nanoseconds,
        5 old_max_node_provision_time Nanoseconds, 6 all_or_nothing bool, 7 ignore_daemonsets_utilization bool,
        8 scale_down_unneeded_time Time, 9 scale_down_unready_time Time, 10 max_node_provision_time Time""",
}
_EXPANDER = {
    "Choices": "1 choices *Choice, 2 old_nodes {bytes}, 3 nodes {bytes}",
    "Choice": "1 group string, 2 count int32, 3 debug string, 4 old_pods *bytes, 5 pods *bytes",
}
_COMMON = {
    "Empty": "",
    "Text": "1 text string",
    "Time": "1 seconds int64, 2 nanos int32",
    "Nanoseconds": "1 nanos int64",
}


def _add_field(message: DescriptorProto, number: str, name: str, kind: str) -> None:
    field = message.field.add(name=name, number=int(number), label="LABEL_OPTIONAL")
    if kind.startswith("{"):
        entry = message.nested_type.add(name=f"{name.title().replace('_', '')}Entry")
        entry.options.map_entry = True
        _add_field(entry, "1", "key", "string")
        _add_field(entry, "2", "value", kind.strip("{}"))
        kind = f"*{message.name}.{entry.name}"
    if kind.startswith("*"):
        field.label, kind = FieldDescriptorProto.LABEL_REPEATED, kind[1:]
    if kind.islower():
        field.type = FieldDescriptorProto.Type.Value(f"TYPE_{kind.upper()}")
    else:
        field.type, field.type_name = FieldDescriptorProto.TYPE_MESSAGE, f".{kind}"


def _build(messages: dict[str, str]) -> SimpleNamespace:
    file, pool = FileDescriptorProto(name="trimtab.proto", syntax="proto3"), DescriptorPool()
    for name, fields in messages.items():
        message = file.message_type.add(name=name)
        for field in filter(None, fields.split(",")):
            _add_field(message, *field.split())
    pool.Add(file)
    return SimpleNamespace(**{n: GetMessageClass(pool.FindMessageTypeByName(n)) for n in messages})


wire = _build(_COMMON | _KUBERNETES | _PROVIDER | _EXPANDER)
"""A class for each message."""
