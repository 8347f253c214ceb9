"""IL instructions as the text that AMD's compiler writes."""

from collections.abc import Callable, Iterable

from calview.core.tables import NamedRow
from calview.core.text import printable
from calview.isa.il.tables import Opcode, control_rows, token_rows, unshown_bits, value_codec
from calview.isa.il.tokens import IlInstruction, IlOperand, Token

_GUESS_MARK = "; shape guessed"
_COMPONENTS = "xyzw"
_SWIZZLES = "xyzw01??"
_MODIFIERS = (("PRI_MODIFIER", "pri"), ("SEC_MODIFIER", "sec"))
_UNNUMBERED = {"g", "icb", "oDepth", "oMask"}


def instruction_text(instruction: IlInstruction, *, is_exact: bool = False) -> str:
    """`is_exact` adds what an assembler needs and a reader does not, such as a swizzle that changes nothing."""
    opcode = instruction.opcode
    if opcode is None:
        return _header(instruction.tokens[0])
    text = _WRITERS.get(opcode.name, _regular)(instruction, opcode, is_exact).rstrip()
    if is_exact:
        mnemonic, space, operands = text.partition(" ")
        text = f"{mnemonic}{_unshown(instruction, opcode)}{space}{operands}"
    return f"{text}  {_GUESS_MARK}" if opcode.evidence == "guess" else text


def _unshown(instruction: IlInstruction, opcode: Opcode) -> str:
    empty = (word for name, word in _MODIFIERS if (token := instruction.token(name)) and not token.word)
    unknown = instruction.tokens[0].word & unshown_bits(opcode)
    return "".join(f"_{word}(0x0)" for word in empty) + (f"_bits(0x{unknown:X})" if unknown else "")


def _spell(values: str, code: int) -> str:
    return value_codec(values).meaning(code) or str(code)


def _options(rows: Iterable[NamedRow], token: Token) -> list[str]:
    """The fields of a token that have a spelling of their own."""
    codes = token.codes
    spelt = []
    for row in rows:
        text, code = row["text"], codes[row["field"]]
        is_optional = text.startswith("?") or "{}" not in text
        if text and (code or not is_optional):
            spelt.append(text.lstrip("?").format(_spell(row["codec"], code)))
    return spelt


def _token_options(token: Token | None) -> str:
    return "".join(_options(token_rows(token.kind), token)) if token else ""


def _header(token: Token) -> str:
    codes = token.codes
    if token.kind == "LANG":
        return f"; language: {_token_options(token)}"
    return f"il_{_spell('shader_type', codes['SHADER_TYPE'])}_{codes['MAJOR']}_{codes['MINOR']}{_token_options(token)}"


def _index(operand: IlOperand) -> str:
    """What stands in the first pair of brackets."""
    terms = []
    if isinstance(operand.indexed_by, IlOperand):
        terms.append(operand_text(operand.indexed_by))
    elif operand.indexed_by:
        codes = operand.indexed_by.codes
        terms.append("aL" if codes["LOOP"] else f"a{codes['REGISTER']}.{_SWIZZLES[codes['COMPONENT']]}")
    if operand.immediate:
        terms.append(str(operand.immediate.word))
    return "+".join(terms)


def _register(operand: IlOperand) -> str:
    codes = operand.register.codes
    name = value_codec("register").meaning(codes["TYPE"]) or f"type{codes['TYPE']}_"
    number, index = codes["NUMBER"], _index(operand)
    if operand.second_index:
        second = _index(operand.second_index) or operand.second_index.register.codes["NUMBER"]
        return f"{name}[{index or number}][{second}]"
    return name + ("" if name in _UNNUMBERED and not number else str(number)) + (f"[{index}]" if index else "")


def operand_text(operand: IlOperand, is_exact: bool = False) -> str:
    modifier = operand.modifier
    if modifier is None:
        return _register(operand)
    suffix = (_write_mask if modifier.kind == "DST_MOD" else _source_modifiers)(modifier)
    is_scaled = modifier.kind == "DST_MOD" and (modifier.codes["SHIFT"] or modifier.codes["CLAMP"])
    if is_exact and not (suffix or is_scaled):
        suffix = f".{_COMPONENTS}"
    return _register(operand) + suffix


def _write_mask(token: Token) -> str:
    codes = token.codes
    mask = "".join(f"_{component}01"[codes[component.upper()]] for component in _COMPONENTS)
    return "" if mask == _COMPONENTS else f".{mask}"


def _source_modifiers(token: Token) -> str:
    codes = token.codes
    swizzle = "".join(_SWIZZLES[codes[f"SWIZZLE_{component}"]] for component in _COMPONENTS.upper())
    negated = "".join(component for component in _COMPONENTS if codes[f"NEG_{component.upper()}"])
    short = swizzle[0] if len(set(swizzle)) == 1 else swizzle
    text = "" if swizzle == _COMPONENTS else f".{short}"
    return text + (f"_neg({negated})" if negated else "") + _token_options(token).replace("_bias_x2", "_bx2")


def _mnemonic(instruction: IlInstruction, opcode: Opcode) -> str:
    """The opcode with its options."""
    return opcode.text + "".join(_options(control_rows(opcode), instruction.tokens[0]))


def _modifier_tokens(instruction: IlInstruction) -> str:
    """The tokens between the opcode and the operands, and the parts of a destination that are written with them."""
    text = ""
    for name, spelling in _MODIFIERS:
        if (token := instruction.token(name)) and token.word:
            text += f"_{spelling}(0x{token.word:X})"
    text += _token_options(instruction.token("RESOURCE_FORMAT") or instruction.token("UAV_FORMAT"))
    if token := instruction.token("OFFSETS"):
        halves = (int(field.codec.show(field.extract(token.word), field.width)) for field in token.fields)
        text += f"_aoffimmi({','.join(str(half / 2) for half in halves)})"
    if token := instruction.token("DST_MOD"):
        codes = token.codes
        text += f"_{_spell('shift', codes['SHIFT'])}" if codes["SHIFT"] else ""
        text += "_sat" if codes["CLAMP"] else ""
    return text


def _operands(operands: Iterable[IlOperand], is_exact: bool, numbers: Iterable[Token] = ()) -> str:
    plain = (token.codec.show(token.word, 32) for token in numbers if not token.fields)
    return ", ".join([*(operand_text(operand, is_exact) for operand in operands), *plain])


def _regular(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    operands = _operands(instruction.destinations + instruction.sources, is_exact, instruction.extras)
    return f"{_mnemonic(instruction, opcode)}{_modifier_tokens(instruction)} {operands}"


def _comment(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    return ";" + "".join(printable(token.as_text) for token in instruction.extras)


def _constant_buffer(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    if instruction.sources:
        return _regular(instruction, opcode, is_exact)
    declaration = f"{opcode.text} icb[{len(instruction.extras)}]"
    return (
        f"{declaration}, {_operands((), is_exact, instruction.extras)}"
        if is_exact and instruction.extras
        else declaration
    )


def _resource(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    return _regular(instruction, opcode, is_exact).replace(")_unnorm", ",unnorm)")


def _typeless_uav(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    number, access = _options(control_rows(opcode), instruction.tokens[0])
    stride, length = (token.word for token in instruction.extras)
    return f"{opcode.text}{number}_stride({stride})_length({length}){access}"


def _global_flags(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    return f"{opcode.text} {'|'.join(_options(control_rows(opcode), instruction.tokens[0]))}"


def _macro(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    counts = instruction.extras[0].codes
    return f"{_mnemonic(instruction, opcode)}_out({counts['OUTPUTS']})_in({counts['INPUTS']})"


def _macro_call(instruction: IlInstruction, opcode: Opcode, is_exact: bool) -> str:
    results, arguments = _operands(instruction.destinations, is_exact), _operands(instruction.sources, is_exact)
    return f"{_mnemonic(instruction, opcode)} ({results}), ({arguments})"


_WRITERS: dict[str, Callable[[IlInstruction, Opcode, bool], str]] = {
    "COMMENT": _comment,
    "DCL_CONST_BUFFER": _constant_buffer,
    "DCL_RESOURCE": _resource,
    "DCL_TYPELESS_UAV": _typeless_uav,
    "DCL_GLOBAL_FLAGS": _global_flags,
    "MACRODEF": _macro,
    "MACROCALL": _macro_call,
}
