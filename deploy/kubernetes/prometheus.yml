# For a Prometheus that is configured by hand. It needs the right to list and watch pods.
scrape_configs:
  - job_name: jvmwatch
    kubernetes_sd_configs:
      - role: pod
    relabel_configs:
      - action: keep
        source_labels: [__meta_kubernetes_pod_container_port_name, __meta_kubernetes_pod_phase]
        regex: jvmwatch;Running
      - source_labels: [__meta_kubernetes_namespace, __meta_kubernetes_pod_label_app_kubernetes_io_name]
        separator: /
        target_label: job
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: instance
      - source_labels: [__address__] # For the alerts' links to /report
        target_label: address
