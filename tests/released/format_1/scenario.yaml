# Uses every key of format 1. Files like this one must keep running: add to it, but change nothing.
format: 1
name: every key
description: Not a real deployment.
device: {extends: gcu3, name: small, memory: 8 GiB,
  costs: {sip: {infer: {variant: tagger, precision: float16, per_item: 100us}}}}
run: {duration: 500ms, warmup: 50ms, replications: 2, seed: 3, profiling: false}
sources:
  cameras:
    count: 2
    arrival: periodic
    rate: 30 fps
    jitter: 1ms
    phase: in-step
    start: 10ms
    stop: 450ms
    priority: 1
    input: {codec: h264, size: 1280x720}
    goal: {p95: 400ms}
    to: prepare
  uploads:
    arrival: bursts
    rate: 40/s
    burst: {size: 2, gap: 1ms, together: true}
    input:
      - {name: scans, weight: 1, codec: jpeg, size: 320x240, subsampling: "444", progressive: true}
      - {weight: 2, folder: photos}
    to: {scans: thumbnails, default: [thumbnails, log]}
  clients:
    arrival: closed
    think: 50ms
    input: {codec: raw, size: 320x240, format: rgb_packed}
    to: transform
  replayed:
    arrival: recorded
    file: arrivals.csv
    column: time_s
    to: log
  counted: {arrival: recorded, file: counts.csv, unit: ms, count_column: n, interval: 50ms, to: log}
  recording:
    rate: 25/s
    input: {video: clip.mp4}
    to: tensors
  sampled: {rate: 40/s, to: sample}
stages:
  prepare:
    workers: per-source
    every: 2
    pool: 8
    ops:
      - decode: {session_memory: 20 MiB}
      - letterbox: {size: 640x640, value: 114}
    to: detect
  detect:
    priority: 2
    sip_limit: 12
    in_flight: 2
    in_order: true
    graph: true
    queue: {limit: 50, full: drop-oldest, max_age: 300ms}
    batch: {max: 4, timeout: 5ms, order: round-robin}
    ops:
      - infer:
          name: detector
          sips: 12
          memory: 100 MiB
          table: {1: 2ms, 4: 5ms}
          standing: measured
          source: An invented bench.
    fan_out:
      mean: 2
      distribution: geometric
      crowd: {mean: 5, every: 200ms, lasts: 50ms, together: true}
    to: classify
  classify:
    workers: 2
    pinned: frame
    ops:
      - crop: {box: [0, 0, 128, 128]}
      - work: {engine: sip, units: 2, time: 100us, per_item: 50us, distribution: uniform, spread: 20%}
    to: gather
  gather: {join: true}
  thumbnails:
    ops:
      - decode
      - resize: {name: shrink, size: 128x128, interpolation: nearest, backend: {vpp: 75%, sip: 25%}}
      - download: {pinned: true}
  transform:
    ops:
      - upload
      - pad: {borders: [2, 2, 2, 2], mode: constant}
      - warp_affine: {size: 320x240, matrix: [[1, 0, 0], [0, 1, 0]]}
      - convert: {format: bgr_packed}
      - normalize: {mean: 0.5, std: 0.25, scale: 0.004}
      - upload: {size: 64x64, dtype: float32}
      - download: {bytes: 4 KiB}
      - upload: {size: 64x64, format: nv12}
      - convert: {format: rgb_packed, color_space: bt709}
  tensors:
    ops:
      - decode
      - upload: {shape: [1, 2, 4, 4, 4], dtype: float32, layout: NCDHW}
      - upsample_trilinear: {size: [8, 8, 8], align_corners: false, scales: [2, 2, 2]}
      - sub: {other: 1}
      - threshold: {threshold: 0.5, value: 0}
      - arange: {start: 0, stop: 8, step: 2}
  log:
    ops:
      - host: {time: 100us}
      - infer: {name: tagger, precision: float16}
  sample:
    every: 2
    others: pass
    batch: {max: 4, preferred: [2], timeout: 5ms}
    goal: {p99: 400ms}
    ops:
      - host: {time: 100us}
    to: log
goal: {mean: 400ms, p50: 400ms, p95: 400ms, p99: 400ms, max: 450ms}
