"""Generates jmx_exporter configurations for the MBeans of mbeans.GeneratedMbeans."""

import re
from random import Random
from typing import Any

DOMAIN_PATTERNS = ["app", "^app", r"(\w+)", r"app\.(\w+)", "(?i)APP.*", r"\Qapp-2.db\E", r"([\w-.]+)", "", "(app|db)"]
PROPERTY_PATTERNS = [
    r"<type=(\w+), name=(.+), id=(\d+)>",
    r"<type=(.+), (.+)=(.+)>",
    r"<type=(?<kind>[^,]++)(?:, ((?!id)\w+)=(.*?))?, id=\d{1,2}.*>",
    r"<type=([a-zA-Z&&[^P]]+).*>",
    r"<type=\p{Upper}(\p{L}+), (.*)>",
    r"<type=(.*)-metrics.*>",
    r'<.*name="(.*)".*>',
    r"<.*name=caf\u00e9 (.).*>",
    r"<.*id=(\d)\d?(?<!3)>",
    "<.*>",
    ".*",
]
KEY_PATTERNS = ["<>", "<>", "<(.*)>", r"<(\w+)>", "<.*>"]
ATTRIBUTE_PATTERNS = [
    r"(\w+)",
    r"(\w+):",
    "([^:]+)",
    "(Count|Value)",
    r"(\d+)thPercentile",
    "(.+)-total",
    r"([a-z_]+)\b",
    "(.*)",
    "(.+): (.+)",
    r"(\w+): (\d+)$",
    r"(\w+): (\d)\d",
    r"(\w+): (?!1)",
    r"(\w+): (true|running)",
    r"(\w+): .*E.*",
    r"(?s)(State|Phase): (.*)",
    r"(\w+?)(?=.*[05]\z)",
    r"(?>\w+): [[:alpha:]]",
    "",
]
OBJECT_NAMES = [
    "app:*",
    "app*:type=Pool,*",
    "app.?erver:*",
    "app*:*,name=*In*",
    "app*:type=*,id=1?",
    'app*:name="a*",*',
]


def generate_rule(random: Random) -> dict[str, Any]:
    parts = (DOMAIN_PATTERNS, PROPERTY_PATTERNS, KEY_PATTERNS, ATTRIBUTE_PATTERNS)
    pattern = "".join(random.choice(choices) for choices in parts[random.choice([0, 0, 1, 2]) :])
    group_count = len(re.findall(r"\((?!\?)|\(\?<kind", pattern))
    groups = [f"${index + 1}" for index in range(group_count)] or ["none"]
    rule: dict[str, Any] = {"pattern": pattern}
    if random.random() < 0.85:
        rule["name"] = f"m_{random.choice(groups)}{random.choice(['', '_total', '_info', '.A:b', '0'])}"
        rule["labels"] = {
            "Last": groups[-1],
            f"key {random.choice(groups)}": random.choice([*groups, r"\$1", "$0"]),
            "kind": "${kind}" if "<kind>" in pattern else "",
        }
    options: dict[str, list[object]] = {
        "type": ["GAUGE", "COUNTER", "UNTYPED", "gauge"],
        "value": [1, 2.5, groups[-1], groups[-1]],
        "valueFactor": [0.001, 3],
        "attrNameSnakeCase": [True],
        "cache": [True, False],
    }
    return rule | {key: random.choice(values) for key, values in options.items() if random.random() < 0.35}


def generate_config(random: Random) -> dict[str, Any]:
    customizer = {
        "mbeanFilter": {"domain": "app", "properties": {"type": random.choice(["Pool", "Cache"])}},
        "attributesAsLabels": ["State", "Count"],
        "extraMetrics": [{"name": "Up", "value": True}, {"name": "Weight", "value": 12, "description": "Fixed"}],
    }
    options = {
        "includeObjectNames": random.sample(OBJECT_NAMES, 3),
        "blacklistObjectNames": random.sample(OBJECT_NAMES, 1),
        "lowercaseOutputName": True,
        "lowercaseOutputLabelNames": True,
        "inferCounterTypeFromName": True,
        "metricCustomizers": [customizer],
    }
    rules = [generate_rule(random) for _ in range(random.randint(1, 6))] + random.choice([[], [], [{}]])
    return {
        "whitelistObjectNames": ["app*:*"],
        "autoExcludeObjectNameAttributes": False,  # Otherwise the result depends on when each exporter first read
        "rules": rules,
        **{key: value for key, value in options.items() if random.random() < 0.3},
    }
