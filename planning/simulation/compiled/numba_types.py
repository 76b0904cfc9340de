"""Teaches Numba the groups, tables and rows of `memory_layout`. Each is one pointer."""

import operator
from typing import Any

import numba
from llvmlite import ir
from numba import extending, types
from numba.core.typing.templates import AttributeTemplate

from topscv_sim.planning.simulation.compiled import memory_layout as layout

_WORD, _POINTER = ir.IntType(64), ir.IntType(8).as_pointer()


class GroupType(types.Type):
    """Points to the headers of a group. `prefix` picks a group within that."""

    def __init__(self, group: type, prefix: str = "") -> None:
        self.group, self.prefix = group, prefix
        super().__init__(f"{group.__name__}.{prefix}")


class RowType(types.Type):
    def __init__(self, kind: type) -> None:
        self.kind = kind
        super().__init__(f"{kind.__module__.rpartition('.')[2]}.{kind.__name__}")


class TableType(RowType):
    """Points to a header, which is a row too."""

    def __init__(self, rows: Any) -> None:
        self.kind, self.row, self.size = (
            layout.Header,
            _type_of(rows),
            layout.dtype_of(rows).itemsize,
        )
        types.Type.__init__(self, f"Table[{self.row}]")


def _type_of(kind: Any) -> Any:
    dtype = layout.dtype_of(kind)
    return RowType(kind) if dtype.names else numba.from_dtype(dtype)


@extending.register_model(GroupType)
@extending.register_model(RowType)
@extending.register_model(TableType)
class _Pointer(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _POINTER)


@extending.infer_getattr
class _Members(AttributeTemplate):
    key = GroupType

    def generic_resolve(self, group: GroupType, name: str) -> Any:
        member = layout.members(group.group).get(group.prefix + name)
        if member is None:
            return GroupType(group.group, f"{group.prefix}{name}.")
        return RowType(member.kind) if member.single else TableType(member.kind)


@extending.lower_getattr_generic(GroupType)
def _member(_context: Any, builder: Any, group: GroupType, headers: Any, name: str) -> Any:
    member = layout.members(group.group).get(group.prefix + name)
    if member is None:
        return headers
    header = _past(builder, headers, _WORD(member.place * layout.dtype_of(layout.Header).itemsize))
    return _fixed(builder, header, "address", _POINTER) if member.single else header


@extending.infer_getattr
class _Fields(AttributeTemplate):
    key = RowType

    def generic_resolve(self, row: RowType, name: str) -> Any:
        return _type_of(layout.fields_of(row.kind)[name])


@extending.lower_getattr_generic(RowType)
def _get_field(context: Any, builder: Any, row: RowType, pointer: Any, name: str) -> Any:
    field = _type_of(layout.fields_of(row.kind)[name])
    return _load(context, builder, _field(builder, pointer, row.kind, name), field, f"{row}.{name}")


@extending.lower_setattr_generic(RowType)
def _set_field(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    row, field = signature.args[0], _type_of(layout.fields_of(signature.args[0].kind)[name])
    value = context.cast(builder, values[1], signature.args[1], field)
    _store(
        context, builder, _field(builder, values[0], row.kind, name), field, f"{row}.{name}", value
    )


@extending.type_callable(len)
def _type_len(_context: Any) -> Any:
    return lambda table: types.int64 if isinstance(table, TableType) else None


@extending.lower_builtin(len, TableType)
def _len(_context: Any, builder: Any, _signature: Any, values: Any) -> Any:
    return _fixed(builder, values[0], "length", _WORD)


@extending.type_callable(operator.getitem)
def _type_get_item(_context: Any) -> Any:
    return lambda table, index: table.row if isinstance(table, TableType) else None


@extending.lower_builtin(operator.getitem, TableType, types.Integer)
def _get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = signature.args[0]
    return _load(
        context, builder, _item(context, builder, signature, values), table.row, str(table)
    )


@extending.type_callable(operator.setitem)
def _type_set_item(_context: Any) -> Any:
    return lambda table, index, value: types.none if isinstance(table, TableType) else None


@extending.lower_builtin(operator.setitem, TableType, types.Integer, types.Number)
def _set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    table = signature.args[0]
    value = context.cast(builder, values[2], signature.args[2], table.row)
    _store(
        context, builder, _item(context, builder, signature, values), table.row, str(table), value
    )
    return context.get_dummy_value()


def _item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    header, index = values[0], context.cast(builder, values[1], signature.args[1], types.int64)
    outside = builder.icmp_unsigned(">=", index, _fixed(builder, header, "length", _WORD))
    with builder.if_then(outside, likely=False):
        context.call_conv.return_exc(builder)
    offset = builder.mul(index, _WORD(signature.args[0].size))
    return _past(builder, _fixed(builder, header, "address", _POINTER), offset)


def _past(builder: Any, pointer: Any, nbytes: Any) -> Any:
    return builder.gep(pointer, [nbytes], inbounds=True)


def _field(builder: Any, row: Any, kind: type, name: str) -> Any:
    fields: Any = layout.dtype_of(kind).fields
    return _past(builder, row, _WORD(fields[name][1]))


def _fixed(builder: Any, header: Any, name: str, kind: Any) -> Any:
    """What only Python changes, between calls. So LLVM need not read it again."""
    pointer = _field(builder, header, layout.Header, name)
    value = builder.load(builder.bitcast(pointer, kind.as_pointer()))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _load(context: Any, builder: Any, pointer: Any, kind: Any, column: str) -> Any:
    if isinstance(kind, RowType):
        return pointer
    model = context.data_model_manager[kind]
    value = builder.load(builder.bitcast(pointer, model.get_data_type().as_pointer()))
    _set_apart(builder, value, column)
    return model.from_data(builder, value)


def _store(context: Any, builder: Any, pointer: Any, kind: Any, column: str, value: Any) -> None:
    data = context.data_model_manager[kind].as_data(builder, value)
    _set_apart(
        builder, builder.store(data, builder.bitcast(pointer, data.type.as_pointer())), column
    )


def _set_apart(builder: Any, access: Any, column: str) -> None:
    """Tell LLVM's type-based alias analysis that no other column shares this one's memory."""
    metadata = builder.module.add_metadata
    node = metadata([column, metadata(["columns"]), _WORD(0)])
    access.set_metadata("tbaa", metadata([node, node, _WORD(0)]))
