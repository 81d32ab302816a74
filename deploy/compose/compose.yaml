# A Java application under jvmwatch, with Prometheus, the alert rules and Grafana at http://localhost:3000.
name: jvmwatch

services:
  # Copies the agent into a volume, so that the application's image stays as it is.
  agent:
    build: ../..
    command: [/opt/jvmwatch/bin/jvmwatch-install, /jvmwatch]
    volumes:
      - agent:/jvmwatch

  app:
    image: tomcat:10.1-jre25 # Replace with the application image
    depends_on:
      agent:
        condition: service_completed_successfully
    environment:
      # From JDK 17, a JVM with any native agent refuses to create a CDS archive (-Xshare:dump,
      # -XX:ArchiveClassesAtExit, -XX:+AutoCreateSharedArchive, -XX:+RecordDynamicDumpInfo). So set this here, not
      # with ENV in the image, and remove those flags from the application's command. Using an archive works.
      JAVA_TOOL_OPTIONS: -agentpath:/jvmwatch/lib/libjvmwatch.so=listen=0.0.0.0:9405,dir=/var/lib/jvmwatch/runs
    mem_limit: 1g
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - agent:/jvmwatch:ro
      - runs:/var/lib/jvmwatch

  prometheus:
    image: prom/prometheus:v3.17.0
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../../dashboards/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.3.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/jvmwatch/jvmwatch-fleet.json
    ports:
      - 127.0.0.1:3000:3000
    volumes:
      - ../../dashboards/provisioning:/etc/grafana/provisioning:ro
      - ../../dashboards/json:/etc/grafana/jvmwatch:ro

volumes:
  agent:
  runs:
