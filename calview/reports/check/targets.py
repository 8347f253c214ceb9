"""A target that is named differently in the header, the metadata and the bundle."""

from collections.abc import Iterator, Sequence

from calview.core.errors import EditError
from calview.core.node import Node
from calview.formats.cal.image import CalImage
from calview.formats.model.code_object import CodeObject
from calview.gpu.targets import Setting, Target, same_instruction_set
from calview.reports.check.findings import Finding, Mend, Severity, was_edited
from calview.reports.target_names import Mention, mentions_of


def check_target(code_object: CodeObject, edited: Sequence[Node]) -> Iterator[Finding]:
    # A CAL image may well hold code for several GPUs. In a container, it is compared with that.
    mentions = [] if isinstance(code_object, CalImage) else mentions_of(code_object)
    # A file for a processor that is newer than calview has no name that could be compared.
    if not (mentions and mentions[0].is_known):
        return
    for mention in mentions:
        if mention.complaint and mention.is_decisive:
            message = f"The target in {mention.what} is not valid: {mention.complaint} A runtime will refuse the code."
            yield Finding(mention.node.path, "error", message, _mend(mentions[0], mentions), "target")
    leader = next((mention for mention in mentions if mention.is_known and _was_edited(mention, edited)), mentions[0])
    verdicts = [(mention, verdict) for mention in mentions if (verdict := _verdict(leader, mention))]
    if not verdicts:
        return
    other, (severity, outcome) = min(verdicts, key=lambda pair: pair[1][0] != "error")
    more = f" and {len(verdicts) - 1} more" if len(verdicts) > 1 else ""
    message = f"The target is {_words(leader)} in {leader.what}, but {_words(other)} in {other.what}{more}. {outcome}"
    path = (leader if _was_edited(leader, edited) else other).node.path
    yield Finding(path, severity, message, _mend(leader, mentions), "target")


def _was_edited(mention: Mention, edited: Sequence[Node]) -> bool:
    """An ISA version is three numbers side by side."""
    is_version = mention.node.name.endswith("stepping") and mention.node.parent is not None
    beside = (node for node in edited if is_version and node.parent is mention.node.parent)
    return was_edited(mention.node, edited) or any(node.name.endswith(("major", "minor")) for node in beside)


def _words(mention: Mention) -> str:
    if not mention.is_known:
        return f"'{mention.target.gpu.name}', which calview does not know,"
    return str(mention.target) if mention.has_features else mention.target.gpu.label


def _verdict(first: Mention, second: Mention) -> tuple[Severity, str] | None:
    one, other = _supported(first), _supported(second)
    # A number may be a second one for a known processor. A name that no known processor has is another's.
    if not second.is_known and not second.target.gpu.name.startswith("gfx"):
        return "warning", "Unless the two are one processor, a runtime will pass over this code or refuse it."
    if one.gpu != other.gpu:
        # Old ISA notes give one version to several processors of a generation.
        is_vague = "ISA note" in first.what + second.what and same_instruction_set(one, other)
        if first.is_decisive and second.is_decisive and not is_vague:
            return (
                "error",
                "A runtime will pick this code for one processor, and then refuse or misrun it as the other's.",
            )
        return "warning", "Tools will differ on which processor the code is for."
    if not (first.has_features and second.has_features) or one == other:
        return None
    if {"on", "off"} in ({one.xnack, other.xnack}, {one.sramecc, other.sramecc}):
        return "error", "No device is in both modes, so a runtime that checks both will not load the code."
    return "warning", "The code may be picked for a device that the loader then refuses it on."


def _supported(mention: Mention) -> Target:
    """The target with just the features that its processor has, and "any" for those that are not stated."""
    gpu = mention.target.gpu

    def setting(feature: str, stated: Setting) -> Setting:
        if feature not in gpu.features:
            return "unsupported"
        return stated if mention.has_features and stated != "unsupported" else "any"

    return Target(gpu, setting("xnack", mention.target.xnack), setting("sramecc", mention.target.sramecc))


def _mend(leader: Mention, mentions: Sequence[Mention]) -> Mend:
    """The bundle entry's ID comes last, which matters: setting it renames the node that the others lie in."""
    try:
        assignments = [assignment for mention in mentions for assignment in mention.rewrite(_supported(leader))]
        return tuple((node.path, text) for node, text in assignments if not node.holds(text))
    except EditError:
        return ()
