"""Works out the syntax of one opcode, by changing its bits and watching LLVM's text."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product

import gcn_isa_candidates as candidates
from gcn_isa_oracle import INVALID, RELEASE, Answer, tokens_of

from calview.isa.gcn.dialects import Dialect
from calview.isa.gcn.forms import Opcode
from calview.isa.gcn.layouts import LITERAL, Layout
from calview.isa.gcn.syntax.base import Syntax
from calview.isa.gcn.syntax.kinds import make_syntax
from calview.isa.gcn.syntax.modifiers import ENUMS

Ask = Callable[[int], Answer | None]

_REGISTERS = re.compile(r"([vas])(?:\d+|\[(\d+):(\d+)\])(\.l)?")
_LITERALS = (1, 0xFFFF, 0x3C00, 0x3F80, 0x3F800000, 0x3FF00000, 0x12345678, 0x3C003C00)
# Where one of these is a candidate, it is the only one that can be right.
_CERTAIN_KINDS = ("matrix", "image_address", "buffer_address", "vector_address", "scalar_address", "long_constant")
_ONE, _HALF, _INVERSE_TWO_PI, _LITERAL = 129, 240, 248, 255


def find_seed(dialect: Dialect, layout: Layout, word: int, ask: Ask) -> int | None:
    """A word with this opcode that LLVM accepts without remarks."""
    values = candidates.starting_values(dialect, layout)
    for codes in product(*values.values()):
        seed = word
        for name, code in zip(values, codes, strict=True):
            seed = layout.fields[name].insert(seed, code)
        answer = ask(seed)
        if not answer or answer.size < layout.size or "/*" in answer.text:
            continue
        # Lists must start at their defaults; that of the scale prefix is one that no word can have.
        if not re.search("op_sel_hi:|matrix_", answer.text) or layout.name == "MFMA_SCALE":
            return seed
    return None


class OpcodeProbe:
    """`seed` is a word that LLVM accepts. Every finding comes from comparing its text with that of a changed word."""

    def __init__(self, dialect: Dialect, layout: Layout, seed: int, ask: Ask, ask_wave64: Ask, release: int) -> None:
        # Later releases spell literals otherwise, so those cannot tell one type from another.
        self._literals = _LITERALS if release == RELEASE else ()
        self.dialect, self.layout, self.seed = dialect, layout, seed
        self._ask, self._ask_wave64 = ask, ask_wave64
        answer = ask(seed)
        assert answer
        self.tokens = answer.tokens
        match = re.fullmatch(r"(.*?)(_e32|_e64|_e64_dpp|_dpp|_sdwa)?", self.tokens[0])
        assert match
        self.name, self.suffix = match[1], match[2] or ""

    def row(self, encoding: str, opcode: int) -> Opcode:
        operands = self._operands()
        modifiers = self._modifiers(operands)
        needs = self._needs(operands + modifiers)
        return Opcode(encoding, opcode, self.name, self.suffix, " ".join(operands), " ".join(modifiers), needs)

    def _read(self, word: int) -> list[str]:
        """LLVM's tokens, or none if it takes the word for something else."""
        answer = self._ask(word)
        tokens = answer.tokens if answer else []
        return tokens if tokens[:1] == self.tokens[:1] else []

    def _with(self, reference: str, code: int) -> int:
        return self.layout.select(reference).insert(self.seed, code)

    def _token(self, word: int, index: int) -> str:
        token = "".join(self._read(word)[index : index + 1])
        return "" if INVALID in token else token

    def _piece(self, entry: str) -> Syntax:
        return make_syntax(self.dialect, self.layout, entry)

    @cached_property
    def _flips(self) -> dict[str, list[str]]:
        """The tokens after inverting each bit that could qualify an operand."""
        fields = [self.layout.fields[name] for name in candidates.QUALIFIER_FIELDS if name in self.layout.fields]
        names = [
            f"{field.name}.{bit}" if field.width > 1 else field.name for field in fields for bit in range(field.width)
        ]
        return {name: tokens for name in names if (tokens := self._read(self.seed ^ self.layout.select(name).mask))}

    def _operands(self) -> list[str]:
        if self.name.startswith("tensor_") and self.layout.name == "VIMAGE":
            return candidates.TENSOR_OPERANDS
        fields = [name for name in candidates.OPERAND_FIELDS if name in self.layout.fields]
        if self.layout.name == "SMEM":
            fields = ["SDATA", "SBASE", "OFFSET"] + (["SOFFSET"] if "prefetch" in self.name else [])
        if self.name == "v_dual_bitop2_b32":
            fields.remove("VSRCY2")
        found = {}
        for field in fields:
            is_marker = self.layout.marker and field == self.layout.marker.name
            if not is_marker and (index := self._position(field)) and index not in found:
                found[index] = self._operand(field, index)
        for index, token in enumerate(self.tokens):
            if token in ("vcc", "vcc_lo"):
                found.setdefault(index, ":vcc")
        return [found[index] for index in sorted(found)]

    def _position(self, field: str) -> int:
        """Which token a field changes; 0 for none."""
        whole = self.layout.fields[field]
        # An SDWA compare looks at SDST only if SD is set.
        word = self._with("SD", 1) if field == "SDST" and "SD" in self.layout.fields else self.seed
        for step in (8, 1):
            tokens = self._read(whole.insert(word, whole.extract(word) ^ step if field != "SADDR" else step))
            pairs = enumerate(zip([*self.tokens, ""], tokens, strict=False))
            if changed := [index for index, (old, new) in pairs if old != new]:
                # SADDR also changes the address before it, and a wait count is several tokens.
                return 1 if self.layout.name == "SOPP" else changed[-1 if field == "SADDR" else 0]
        return 0

    def _operand(self, field: str, index: int) -> str:
        for entry in candidates.operand_candidates(self.dialect, self.layout, field, self.name):
            if self._fits_operand(self._piece(entry), index):
                return entry + "".join(option for option in self._options(field, index) if option.startswith("+acc"))
        return self._register_operand(field, index)

    def _fits_operand(self, piece: Syntax, index: int) -> bool:
        if piece.spec.kind in _CERTAIN_KINDS:
            return True
        top = (1 << piece.field.width) - 1
        # LLVM does not work out the size of a misaligned run.
        needs_even = piece.spec.kind == "image_data" and self.dialect.is_cdna2_or_later
        for code in (0, 2, 8) if needs_even else (0, 1, 2, 8, 65, 0x1234, top - 4):
            word = piece.field.insert(self.seed, code if 0 <= code <= top else 0)
            ours, theirs = tokens_of(piece.show(word)), self._read(word)
            if theirs and INVALID not in "".join(theirs) and theirs[index : index + max(len(ours), 1)] != ours:
                return False
        return True

    def _register_operand(self, field: str, index: int) -> str:
        width, options = self.layout.fields[field].width, self._options(field, index)
        to_scalar = sum(self.layout.select(option[8:]).mask for option in options if option.startswith("+scalar="))
        words = [self._with(field, 0), self._with(field, 0) | to_scalar, self._with(field, 256 if width == 9 else 0)]
        runs = [run for word in words if (run := _REGISTERS.fullmatch(self._token(word, index)))]
        # An operand that is only ever M0 or a constant shows no numbered register.
        files = {run[1] for run in runs} or {"s"}
        files |= {"a"} if any(option.startswith("+acc") for option in options) else set()
        count = max((int(run[3] or 0) - int(run[2] or 0) + 1 for run in runs), default=1)
        kind = "".join(sorted(files, key="avs".index)) + str(32 * count)
        value_type = self._type(field, index, to_scalar, count)
        if field == "SRC2" and kind.startswith("vs") and not value_type:
            # A lane mask. The disassembler lets a VGPR pass for one, though the assembler does not.
            kind = kind.removeprefix("v")
        in_wave64 = self._ask_wave64(words[0])
        if kind == "s32" and runs and in_wave64 and in_wave64.tokens[index] == "s[0:1]":
            kind = "mask"
        return f"{field}:{kind}{value_type}{''.join(options)}"

    def _type(self, field: str, index: int, to_scalar: int, count: int) -> str:
        """The first type that shows constants as LLVM does; nothing if the operand cannot be a constant."""

        def word_with(code: int, literal: int = 0) -> int:
            return self._with(field, code) | to_scalar | literal << 8 * self.layout.size

        if self.layout.fields[field].width < 8 or self._token(word_with(_ONE), index) != "1" or "DST" in field:
            return ""
        # LLVM crashes on a barrier whose number is a literal.
        may_have_literal = LITERAL in self.layout.fields and "barrier" not in self.name
        has_literal = may_have_literal and self._token(word_with(_LITERAL, 0x1234), index) == "0x1234"
        words = [word_with(_HALF), word_with(_INVERSE_TWO_PI)]
        words += [word_with(_LITERAL, literal) for literal in self._literals] if has_literal else []
        theirs = [self._token(word, index) for word in words]
        option = "+inline" if LITERAL in self.layout.fields and not has_literal else ""
        names = candidates.type_candidates(self.name, field, count > 1)
        for name in names:
            piece = self._piece(f"{field}:vs32:{name}")
            if all(piece.show(word) == token for word, token in zip(words, theirs, strict=True) if token):
                return f":{name}{option}"
        print(f"No type fits {field} of {self.name}, so it is taken to be {names[0]}. LLVM shows {theirs}.")
        return f":{names[0]}{option}"

    def _options(self, field: str, index: int) -> list[str]:
        """The bits that negate an operand, widen it and so on, each recognised by what it makes of the token."""
        token = "".join(self.tokens[index : index + 1])
        effects = {f"-{token}": "neg", f"|{token}|": "abs", f"sext({token})": "sext"}
        if run := _REGISTERS.fullmatch(token):
            effects |= {f"a{token[1:]}": "acc", f"s{token[1:]}": "scalar", token.replace(".l", ".h"): "half"}
            effects |= {f"{run[1]}[0:{int(run[3] or 0) + 1}]": "more"}
            effects.pop(token, None)
        flips = self._flips
        if token.endswith(".l"):
            flips = flips | {f"{field}.7": self._read(self.seed ^ self.layout.select(f"{field}.7").mask)}
        options: dict[str, str] = {}
        for bit, tokens in flips.items():
            if self._operand_count(tokens) < self._operand_count(self.tokens) and tokens:
                if field in ("VDST", "VDATA"):
                    options["if" if self.seed & self.layout.select(bit).mask else "unless"] = bit
            elif effect := effects.get("".join(tokens[index : index + 1])):
                options.setdefault(effect, bit)
        return [f"+{effect}={bit}" for effect, bit in options.items()]

    @staticmethod
    def _operand_count(tokens: list[str]) -> int:
        return sum(bool(re.match(r"(-|\||sext\()?[vas][\d\[]|off$", token)) for token in tokens)

    def _modifiers(self, operands: list[str]) -> list[str]:
        found = {}
        for entry in candidates.modifier_candidates(self.layout):
            piece = self._piece(entry)
            # LLVM garbles the DPP control of a few opcodes, though they all have one.
            if piece.keywords not in found and (piece.spec.kind == "dpp" or self._fits_modifier(piece)):
                found[piece.keywords] = entry
        entries = [entry for keyword in candidates.LISTS if (entry := self._list(keyword))] + list(found.values())
        entries += [
            entry.replace("scalar_offset", "added_offset:offset") for entry in operands if "scalar_offset" in entry
        ]
        if "SEL0" in self.layout.fields:
            entries += [":dpp8", "SRC0:dpp8_fi:fi"]
        return self._in_order(entries)

    def _samples(self, piece: Syntax) -> Iterator[int]:
        top = (1 << piece.field.width) - 1
        # LLVM's behaviour beyond the last name of a list is undefined.
        last = len(ENUMS[piece.spec.kind][0]) - 1 if piece.spec.kind in ENUMS else top
        for code in sorted({0, 1, min(2, top), last}):
            yield piece.field.insert(self.seed, code)

    @staticmethod
    def _own(piece: Syntax, tokens: list[str]) -> str:
        return next((token for token in tokens[1:] if token.partition(":")[0] in piece.keywords), "")

    def _fits_modifier(self, piece: Syntax) -> bool:
        readings = [(piece.show(word), tokens) for word in self._samples(piece) if (tokens := self._read(word))]
        return any(ours for ours, _ in readings) and all(ours == self._own(piece, tokens) for ours, tokens in readings)

    def _list(self, keyword: str) -> str:
        """The entry of a list such as op_sel. If the seed shows it, that is because its default is all ones."""

        def digits(tokens: list[str]) -> list[str]:
            return [digit for token in tokens if token.startswith(f"{keyword}:[") for digit in token if digit in "01"]

        before = digits(self.tokens)
        places, default = list(before), "1"
        for bit, tokens in self._flips.items():
            if after := digits(tokens):
                if not places:
                    default = "1" if self.seed & self.layout.select(bit).mask else "0"
                    before, places = [default] * len(after), [default] * len(after)
                for index, place in enumerate(places):
                    places[index] = bit if place.isdigit() and after[index] != before[index] else place
        return f"{'|'.join(places)}:list:{keyword}{'+default=1' if default == '1' else ''}" if places else ""

    def _in_order(self, entries: list[str]) -> list[str]:
        """As LLVM prints them, judging by a word that shows as many of them as it will accept."""
        word = self.seed
        for piece in map(self._piece, entries):
            if piece.spec.kind not in ("dpp8_fi", "added_offset"):
                trials = (word, *(piece.field.insert(word, code) for code in (0, 1, 2)))
                word = next((trial for trial in trials if self._own(piece, self._read(trial))), word)
        tokens = self._read(word)
        places: dict[str, float] = {}
        for entry in entries:
            own = self._own(self._piece(entry), tokens)
            follows = 0 if "added_offset" in entry else max(places.values(), default=0) + 0.01
            places[entry] = tokens.index(own) if own else follows
        return sorted(entries, key=places.__getitem__)

    def _needs(self, entries: list[str]) -> str:
        shown = self.layout.selector
        for entry in entries:
            shown |= self._piece(entry).mask
        hidden = [field for field in self.layout.fields.values() if field.mask & self.seed & ~shown]
        return " ".join(
            f"{field.name}={field.extract(self.seed)}"
            for field in hidden
            if field.name in candidates.CONVENTIONAL_FIELDS or self._read(self.seed & ~field.mask) != self.tokens
        )
