# For the Prometheus Operator, instead of prometheus.yml.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: shop
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  podMetricsEndpoints:
    - port: jvmwatch
      relabelings:
        - sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
        - sourceLabels: [__address__] # For the alerts' links to /report
          targetLabel: address
