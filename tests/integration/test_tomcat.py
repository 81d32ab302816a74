"""Metrics and recording of Apache Tomcat under load, scraped by Prometheus."""

import re
import subprocess

from harness.cli import read_events
from harness.gc_log import read_logged_pauses
from harness.jvm import http_get
from harness.prometheus import Prometheus, Target
from harness.tomcat import Tomcat


def test_tomcat_under_load_is_scraped_and_recorded(tmp_path):
    with (
        Tomcat(tmp_path, flags=["-Xmx128m", "-Xlog:gc:file=gc.log"], options="label.service=shop") as tomcat,
        Prometheus(tmp_path / "prometheus", [Target(tomcat.port)]) as prometheus,
    ):
        page = tomcat.wait_for_url() + "/page.jsp"
        assert b"<li>199: " in http_get(page)
        prometheus.wait_for_scrapes()
        load = subprocess.run(["wrk", "-t1", "-c16", "-d4s", "--timeout", "30s", page], capture_output=True, text=True)
        assert int(re.search(r"(\d+) requests in", load.stdout)[1]) > 16
        assert "Non-2xx" not in load.stdout

        prometheus.wait_for_data('jvmwatch_threads{service="shop",pool=~"http-nio-.*-exec-N"} >= 10')
        prometheus.wait_for_data('jvmwatch_classes_loaded{loader="org.apache.jasper.servlet.JasperLoader"} == 1')
        prometheus.wait_for_data("rate(jvmwatch_heap_allocated_bytes_total[1m]) > 1e5")
        prometheus.wait_for_data("histogram_quantile(0.5, sum by (le) (jvmwatch_gc_pause_seconds_bucket)) < 3")
        assert prometheus.query_value('jvm_memory_max_bytes{area="heap"}') == 128 << 20
        assert prometheus.query_value("sum(jvmwatch_dropped_events_total)") == 0
        tomcat.popen.terminate()
        assert tomcat.wait() == 143

    assert tomcat.agent_log_lines == []
    assert 0 <= len(read_logged_pauses(tmp_path)) - len(read_events(tomcat.output_directory, "gc_pause")) <= 2
    assert "org.apache.jsp.page_jsp" in {load["name"] for load in read_events(tomcat.output_directory, "class_load")}
    assert len(read_events(tomcat.output_directory, "sample")) > 4
    assert "vm_exit" in read_events(tomcat.output_directory)[-1]
