"""Extracts PromQL from Grafana dashboards and Prometheus rule files."""

import re
from collections.abc import Iterator, Mapping
from typing import Any


def find_expressions(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "expr" in node:
        yield node["expr"]
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else []:
        yield from find_expressions(child)


def substitute_variables(expression: str, variables: Mapping[str, str]) -> str:
    """Substitutes `variables` as Grafana does. Leaves label_replace's $1, $2, ... unchanged."""
    return re.sub(r"\$([a-z_]+)", lambda match: variables[match[1]], expression)
