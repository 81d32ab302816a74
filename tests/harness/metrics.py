"""The Prometheus text format, parsed by the official Python client."""

from prometheus_client.parser import text_string_to_metric_families

Labels = frozenset[tuple[str, str]]


class Metrics:
    def __init__(self, text: str) -> None:
        self.text = text
        self.series: dict[tuple[str, Labels], float] = {
            (sample.name, frozenset(sample.labels.items())): sample.value
            for family in text_string_to_metric_families(text)
            for sample in family.samples
        }

    def __contains__(self, name: str) -> bool:
        return bool(self.get_values(name))

    def get_values(self, name: str, /, **labels: str) -> list[float]:
        return [
            value
            for (series_name, series_labels), value in self.series.items()
            if series_name == name and labels.items() <= series_labels
        ]

    def get_value(self, name: str, /, **labels: str) -> float:
        """Returns the value of the only series `name` that has `labels`."""
        values = self.get_values(name, **labels)
        assert len(values) == 1, f"{len(values)} series match {name} {labels}"
        return values[0]

    def get_sum(self, name: str, /, **labels: str) -> float:
        return sum(self.get_values(name, **labels))

    def sum_by_label(self, name: str, label: str) -> dict[str, float]:
        """Returns the sum of the series `name` for each value of `label`."""
        keys = {dict(series_labels)[label] for series_name, series_labels in self.series if series_name == name}
        return {key: self.get_sum(name, **{label: key}) for key in keys}
