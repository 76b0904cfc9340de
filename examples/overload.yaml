# yaml-language-server: $schema=scenario.schema.json
# The cameras send 200 frames a second, and the detector can do 100. Which frames should go?
#   topscv-sim sweep overload.yaml --vary stages.detect.queue.full=block,drop-newest,drop-oldest --vary stages.detect.queue.limit=2,50
# Blocking only moves the backlog upstream. Either way of dropping loses half the frames, but
# drop-oldest and a short queue deliver fresher ones. The infer cost is invented.
format: 1
run: {duration: 10s, warmup: 2s, replications: 3}
sources:
  cameras:
    count: 8
    rate: 25/s
    jitter: 5ms
    input: {codec: h264, size: 1920x1080}
    to: prepare
stages:
  prepare:
    workers: per-source
    ops:
      - decode: {size: 640x640}
    to: detect
  detect:
    queue: {limit: 50, full: drop-newest}
    ops:
      - infer: {name: detector, sips: 24, time: 10ms}
