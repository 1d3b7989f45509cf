# Scrape each replica directly: through the load balancer, every scrape would read another one's counters.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: taskworld
    authorization:
      # A file that holds TASKWORLD_METRICS_TOKEN.
      credentials_file: taskworld-metrics-token
    static_configs:
      - targets: [gateway-1:8765, gateway-2:8765]
