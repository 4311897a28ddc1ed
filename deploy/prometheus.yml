# For a Prometheus on the server's machine. Paths start from this file's folder.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard find the server's `up` by this name.
  - job_name: sightgrid
    authorization:
      credentials_file: sightgrid-token
    static_configs:
      - targets: ["127.0.0.1:7790"]
