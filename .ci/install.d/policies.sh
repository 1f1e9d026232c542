# shellcheck shell=bash
# Shared rate limits are tested on a real Redis, and the example alert rules with Prometheus's own checker.
need_apt redis-server redis-server
need_apt promtool prometheus
