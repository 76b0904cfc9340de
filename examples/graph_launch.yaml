# yaml-language-server: $schema=scenario.schema.json
# One thread prepares small tiles with six quick ops each. Does launching them as a graph help?
#   topscv-sim capacity graph_launch.yaml --search rate --no-sensitivity
#   topscv-sim capacity graph_launch.yaml --search rate --no-sensitivity --set stages.prepare.graph=true
# The host's one core spends its time in calls, and a graph is one call. gcu3's costs are assumed.
format: 1
device: {extends: gcu3, engines: {host: {units: 1}}}
run: {duration: 100ms, warmup: 10ms, replications: 3}
sources:
  tiles: {arrival: poisson, rate: 10000/s, input: {codec: raw, size: 128x64}, to: prepare}
stages:
  prepare:
    workers: 8
    graph: false
    ops:
      - upload
      - crop: {size: 64x64}
      - normalize
      - mul: {other: 0.5}
      - threshold: {threshold: 0.1}
      - cast: {dtype: float16}
goal: {p99: 2ms}
