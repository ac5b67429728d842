"""What the names in a header say about their columns."""

import re
from collections.abc import Sequence

_NOUN = "(?:node|vertex)?(?:id|name|label)?"
# Only these, since BRCA1 and BRCA2 are an edge.
_THING = "(?:node|vertex|id|name|gene|protein|user|person|author|character|item|word)(?:id)?"
# Pairs, best first: beside "from" and "to", "source" tells where the data came from.
_END_NAMES = [
    (f"{_NOUN}(?:source|src){_NOUN}", f"{_NOUN}(?:target|tgt|trg|dst|dest|destination){_NOUN}"),
    (f"{_NOUN}origin{_NOUN}", f"{_NOUN}(?:dest|destination){_NOUN}"),
    (f"{_THING}[1a]", f"{_THING}[2b]"),
    (f"{_NOUN}from{_NOUN}", f"{_NOUN}to{_NOUN}"),
]
# Further to the right, these are more likely times than nodes.
_LEADING_END_NAMES = re.compile(
    f"start{_NOUN} end{_NOUN}|head tail|tail head|sender (?:receiver|recipient)"
)
_LIKE_WEIGHT = re.compile(r".*weight.*|w|wt|value|count|strength|score|frequency")
_NEVER_WEIGHT = re.compile(
    r"|(edge)?(id|key|label|name|type)|index|unnamed\d+|time(stamp|set)?|date(time)?|year"
)
_ITEM = re.compile(
    "(item|movie|film|product|book|song|track|artist|paper|article|tag|group|event|course|disease)"
    "s?(?:id|name|title)?$"
)
# One of these in either name says how two things of one kind are related.
_ROLE = re.compile("friend|follow|parent|cit(ing|ed)|neighbo|^(pre|send|call|start|from|source)")


def key(name: str) -> str:
    """A name without its letter case and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def named_ends(names: Sequence[str]) -> tuple[int, int] | None:
    """The columns whose names say that they are the two ends of an edge."""
    keys = [key(name) for name in names]
    ids_first = sorted(range(len(keys)), key=lambda i: keys[i].endswith(("name", "label")))
    for pair in _END_NAMES:
        sources, targets = ([i for i in ids_first if re.fullmatch(end, keys[i])] for end in pair)
        if sources and targets:
            return sources[0], targets[0]
    return (0, 1) if _LEADING_END_NAMES.fullmatch(" ".join(keys[:2])) else None


def is_weight_name(name: str) -> bool:
    return bool(_LIKE_WEIGHT.fullmatch(key(name)))


def is_known_name(name: str) -> bool:
    return is_weight_name(name) or bool(_NEVER_WEIGHT.fullmatch(key(name)))


def are_placeholders(names: Sequence[str]) -> bool:
    """Whether a program made these names up, as pandas does 0 and 1, and R does V1 and V2."""
    return all(re.fullmatch(r"|(v|x|column|unnamed)?\d+", key(name)) for name in names)


def are_two_kinds(source: str, target: str) -> bool:
    """Whether two columns may each number their own kind of thing, as users and movies do."""
    keys = key(source), key(target)
    if _ITEM.findall(keys[0]) != _ITEM.findall(keys[1]):
        return True
    return all(k.endswith("id") and not _ROLE.search(k) for k in keys)
