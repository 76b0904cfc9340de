# yaml-language-server: $schema=scenario.schema.json
# One file in 20 is a PNG, which only the slow AP can decode. What does that do to the JPEGs?
#   topscv-sim run image_service.yaml
#   topscv-sim run image_service.yaml --set stages.decode.workers=6
# They queue while PNGs hold every worker, though no engine is near full. More workers cure it, and so
# does a copy of the decode stage for pngs alone. The infer cost is invented; gcu3's are assumed.
format: 1
run: {duration: 15s, warmup: 1s, replications: 3}
sources:
  jpegs:
    arrival: poisson
    rate: 190/s
    input: {codec: jpeg, subsampling: 420, size: 1280x720}
    goal: {p99: 15ms}
    to: decode
  pngs:
    arrival: poisson
    rate: 10/s
    input: {codec: png, size: 2560x1440}
    goal: {p99: 300ms}
    to: decode
stages:
  decode:
    workers: 3
    ops:
      - decode
      - resize: {size: 256x256}
    to: classify
  classify:
    workers: 2
    ops:
      - infer: {name: classifier, sips: 12, time: 1.5ms}
