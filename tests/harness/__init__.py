"""Shared code of the integration tests and benchmarks. `harness.jvm.Jvm` starts every JVM."""
