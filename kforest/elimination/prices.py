"""What elimination and its rivals cost, in nominal seconds of one core. The clock is never read."""

NS = 1e-9
STEP = 20 * NS  # of a walk: the unit in which the samplers and the workers count

ORDERING_ENTRY = 200 * NS
ORDERING_SHARE = 0.25  # the most of a budget to risk on an ordering, which may find too much fill
LONGEST_ORDERING = 3.0  # after Ctrl-C, one runs on in the background
FRONT_BYTES = 2**27  # for each unit of effort: about the memory of the interpreter itself

# One factorisation that is kept, with its inverse on the edges.
FACTORED_NODE, FACTORED_EDGE = 150 * NS, 60 * NS  # whatever the fill
FACTORED_OPERATION = 0.2 * NS  # for each unit of Σ (column count)², with its share of the ordering
FACTOR_BYTES = 256  # for each edge, beyond FRONT_BYTES: enough for a mesh of a million nodes

# For an entry and for a node: a Lanczos step on one probe, and a step of conjugate gradients.
LANCZOS_ENTRY, LANCZOS_NODE = 0.05 * NS, 0.6 * NS
GRADIENT_ENTRY, GRADIENT_NODE = 0.7 * NS, 8 * NS


def entries_to_order(allowed: float) -> float:
    """The most entries that are worth ordering in a call that is `allowed` so many seconds."""
    return min(ORDERING_SHARE * allowed, LONGEST_ORDERING) / ORDERING_ENTRY
