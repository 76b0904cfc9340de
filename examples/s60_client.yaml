# yaml-language-server: $schema=scenario.schema.json
# The pipeline of the vendor's sample client for the S60. What keeps it from 256 videos?
#   topscv-sim sweep s60_client.yaml --vary sources.videos.count=128,256 --vary device.engines.host.units=16,32
# The stages and the queue limits of 101 come from the sample, whose notes blame the host's CPU. The host and
# infer costs are invented, as are `every`, the first queue, the resize's size and the worker counts.
# Host threads are never preempted here, so on an overloaded host throughput falls further than on a real one.
format: 1
run: {duration: 2s, warmup: 1s, replications: 2}
sources:
  videos:
    count: 128
    rate: 30/s
    input: {codec: h264, size: 1920x1080}
    to: read
stages:
  read:
    workers: per-source
    queue: {limit: 4, full: drop-newest}
    every: 5
    ops:
      - host: {name: demux, time: 2.5ms}
      - decode: {size: 640x640}
      - copy
    to: scale
  scale:
    workers: 4
    queue: {limit: 101, full: drop-newest}
    ops:
      - resize: {size: 512x512}
    to: detect
  detect:
    workers: 2
    sip_limit: 12 # one cluster
    queue: {limit: 101, full: drop-newest}
    ops:
      - infer: {name: detector, sips: 12, time: 1ms, memory: 100 MiB}
goal: {p99: 100ms}
