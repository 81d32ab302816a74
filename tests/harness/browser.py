"""Opens a page in headless Chromium without network access."""

import html
import json
import re
import subprocess
from pathlib import Path
from typing import Any

from harness.process import TIMEOUT_SECONDS

CHROMIUM = [
    "chromium-headless-shell",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--enable-logging=stderr",
    "--hide-scrollbars",
]
SCRIPT_PRELUDE = """
const queryAll = (selector) => [...document.querySelectorAll(selector)];
const getTexts = (selector) => queryAll(selector).map((node) => node.textContent);
const findSection = (title) => queryAll("section").find((node) => node.firstChild.textContent === title);
"""


def open_page(page: Path, *options: str) -> str:
    """Returns Chromium's stdout. Fails if `page` logs anything to the console."""
    command = [*CHROMIUM, f"--user-data-dir={page.parent}/chromium", *options, page.as_uri()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=True)
    assert "CONSOLE" not in result.stderr, result.stderr
    return result.stdout


def read_script_result(page: Path, script: str, *options: str) -> Any:
    """Appends `script` to `page`. It must pass its result to setResult()."""
    setter = "const setResult = (value) => { document.body.dataset.result = JSON.stringify(value); };"
    element = f"<script>{{{SCRIPT_PRELUDE} {setter} {script} }}</script>"
    instrumented_page = page.with_suffix(".instrumented.html")
    instrumented_page.write_text(page.read_text().replace("</body>", element + "</body>"))
    document = open_page(instrumented_page, *options, "--dump-dom")
    return json.loads(html.unescape(re.findall(r'<body data-result="([^"]*)"', document)[0]))


def evaluate_script(page: Path, body: str, width: int = 1240) -> Any:
    """Runs `body` as a JavaScript function after `page` has rendered, and returns its result."""
    return read_script_result(page, f"setResult((() => {{ {body} }})());", f"--window-size={width},900")


def evaluate_async_script(page: Path, body: str) -> Any:
    """The same for an async function. The page is read once it is idle, however long that takes."""
    return read_script_result(page, f"(async () => {{ {body} }})().then(setResult);", "--virtual-time-budget=1000")
