# An application under jvmwatch, with its own image unchanged.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/name: shop
    spec:
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
      initContainers:
        - name: jvmwatch
          image: registry.example.com/jvmwatch:0.1.0 # Built from this project's Dockerfile
          command: [/opt/jvmwatch/bin/jvmwatch-install, /jvmwatch]
          volumeMounts:
            - name: jvmwatch
              mountPath: /jvmwatch
      containers:
        - name: shop
          image: registry.example.com/shop:1.0 # Replace with the application image
          env:
            # From JDK 17, a JVM with any native agent refuses to create a CDS archive (-Xshare:dump,
            # -XX:ArchiveClassesAtExit, -XX:+AutoCreateSharedArchive, -XX:+RecordDynamicDumpInfo). So set this here, not
            # with ENV in the image, and remove those flags from the application's command. Using an archive works.
            - name: JAVA_TOOL_OPTIONS
              value: "-agentpath:/jvmwatch/lib/libjvmwatch.so=listen=0.0.0.0:9405,dir=/var/lib/jvmwatch/runs,\
                log=json,termination_log=/dev/termination-log,serve_reports=on"
          # `kubectl describe pod` shows the summary that the agent writes here, or else the end of the log.
          terminationMessagePath: /dev/termination-log
          terminationMessagePolicy: FallbackToLogsOnError
          ports:
            - name: jvmwatch # Prometheus finds the port by this name
              containerPort: 9405
          resources:
            limits:
              memory: 1Gi
          volumeMounts:
            - name: jvmwatch
              mountPath: /jvmwatch
              readOnly: true
            - name: jvmwatch-runs
              mountPath: /var/lib/jvmwatch
      volumes:
        - name: jvmwatch
          emptyDir: {}
        # It outlives a restart of the container, so the report of a JVM that died is still there.
        - name: jvmwatch-runs
          emptyDir: {}
