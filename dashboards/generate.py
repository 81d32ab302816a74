"""Usage: generate.py [OUTPUT_DIRECTORY]. Writes the dashboards as JSON, by default to json/."""

import sys
from pathlib import Path

from fleet import build_fleet_dashboard
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from single_jvm import build_jvm_dashboard, build_leak_dashboard


def main() -> None:
    output_directory = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent / "json"
    for create_builder in build_fleet_dashboard, build_jvm_dashboard, build_leak_dashboard:
        dashboard = create_builder().build()
        for panel_id, panel in enumerate(dashboard.panels or [], start=1):
            panel.id_val = panel_id
        (output_directory / f"{dashboard.uid}.json").write_text(
            JSONEncoder(sort_keys=True, indent=2).encode(dashboard) + "\n"
        )


if __name__ == "__main__":
    main()
