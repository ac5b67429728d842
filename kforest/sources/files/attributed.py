"""The formats whose edges have named attributes: GML, GraphML and GEXF."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import count
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree

import numpy as np

from kforest._support.optional import require
from kforest._support.typing import Symmetrize
from kforest.sources.edges import Edges, attribute_weights, graph_from_edges
from kforest.sources.files.streams import as_text, parsing
from kforest.sources.reading import Reading

_WEIGHT_NAMES = "weight", "Weight", "WEIGHT", "value", "Value"
_STRING_OR_MANTISSA = re.compile(r'("[^"]*")|(?<=\s)([+-]?\d+)(?=[eE][+-]?\d)')


class _Edge(NamedTuple):
    source: Hashable
    target: Hashable
    directed: bool
    attributes: dict[str, Any]


def read_gml(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    nx = require("networkx")
    with as_text(stream) as text:
        # networkx refuses parallel edges unless they are announced, which other writers omit.
        content = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text.read(), count=1)
    # Nor does it know an exponent without a decimal point: it would read 1e-05 as 1.
    content = _STRING_OR_MANTISSA.sub(lambda match: match[1] or f"{match[2]}.0", content)
    with parsing("GML"):
        graph = nx.parse_gml(content, label=None)
        labels = dict(graph.nodes(data="label"))
        if len(set(labels.values()) - {None}) == len(graph):
            graph = nx.relabel_nodes(graph, labels)
    edges = [_Edge(x, y, graph.is_directed(), data) for x, y, data in graph.edges(data=True)]
    return _graph(graph, edges, weight, symmetrize)


def read_xml(stream: BinaryIO, *, weight: str | None, symmetrize: Symmetrize | None) -> Reading:
    """networkx would drop nested graphs, some defaults, and parallel edges that share an id."""
    with parsing("XML"):
        root = ElementTree.parse(stream).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # each version has its own namespace
    read_edges = {"graphml": _graphml_edges, "gexf": _gexf_edges}.get(root.tag)
    if read_edges is None:
        raise ValueError(f"this XML file holds <{root.tag}>, and neither GraphML nor GEXF")
    if (n_graphs := len(root.findall("graph"))) != 1:
        raise ValueError(f"the file holds {n_graphs} graphs; save the one you want by itself")
    if root.find(".//hyperedge") is not None:
        raise ValueError("the file has hyperedges, which no graph can hold")
    try:
        nodes = [node.attrib["id"] for node in root.iterfind("graph//node")]
        edges = list(read_edges(root))
    except KeyError as error:
        raise ValueError(f"an element lacks the attribute {error}") from None
    return _graph(nodes, edges, weight, symmetrize)


def _graphml_edges(root: ElementTree.Element) -> Iterable[_Edge]:
    keys = [key for key in root.findall("key") if key.get("for", "all") in ("edge", "all")]
    names, defaults = _declared(keys, "attr.name")
    for graph in root.iter("graph"):
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        for edge in graph.findall("edge"):
            data = {
                names.get(d.attrib["key"], d.attrib["key"]): d.text for d in edge.findall("data")
            }
            directed = edge.get("directed", default) in ("true", "1")
            yield _Edge(edge.attrib["source"], edge.attrib["target"], directed, defaults | data)


def _gexf_edges(root: ElementTree.Element) -> Iterable[_Edge]:
    names, defaults = _declared(root.findall("graph/attributes[@class='edge']/attribute"), "title")
    default = root.findall("graph")[0].get("defaultedgetype")
    for edge in root.iter("edge"):
        data: dict[str, Any] = {}
        for value in edge.iter("attvalue"):
            key = value.get("for") or value.attrib["id"]
            name = "weight" if key == "weight" else names.get(key, key)
            # An attribute that changes over time has several values, and so is no weight.
            data[name] = [data[name], value.get("value")] if name in data else value.get("value")
        own = {"weight": edge.get("weight")} if "weight" in edge.attrib else {}
        directed = edge.get("type", default) == "directed"
        yield _Edge(edge.attrib["source"], edge.attrib["target"], directed, defaults | own | data)


def _declared(keys: list[ElementTree.Element], title: str) -> tuple[dict[str, str], dict[str, Any]]:
    """The attributes' names by their ids, and their defaults by their names."""
    names = {key.attrib["id"]: key.get(title, key.attrib["id"]) for key in keys}
    defaults = {names[key.attrib["id"]]: key.findtext("default") for key in keys}
    return names, {name: value for name, value in defaults.items() if value}


def _graph(
    nodes: Iterable[Hashable], edges: list[_Edge], weight: str | None, symmetrize: Symmetrize | None
) -> Reading:
    if len(kinds := {edge.directed for edge in edges}) > 1:
        raise ValueError("the file has both directed and undirected edges; make them all one kind")
    ends = [end for edge in edges for end in edge[:2]]
    positions = dict(zip(dict.fromkeys([*nodes, *ends]), count()))
    tails, heads = np.array([positions[end] for end in ends], dtype=np.int32).reshape(-1, 2).T
    numbered, attributes = Edges(tails, heads, list(positions)), [edge.attributes for edge in edges]
    if weight == "weight":
        weight = next((n for n in _WEIGHT_NAMES if any(n in edge for edge in attributes)), weight)
    for edge in attributes:
        # XML holds only text, and networkx quotes the integers in GML that exceed 32 bits.
        if weight is not None and isinstance(edge.get(weight), str):
            with suppress(ValueError):  # refused below, with the name of its edge
                edge[weight] = float(edge[weight])
    weights = attribute_weights(numbered, attributes, weight)
    return graph_from_edges(numbered, weights, symmetrize, directed=any(kinds))
