apiVersion: 1
providers:
  - name: jvmwatch
    folder: jvmwatch
    type: file
    options:
      path: /etc/grafana/jvmwatch
