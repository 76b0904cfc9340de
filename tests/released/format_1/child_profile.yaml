# The keys of format 1 that profile.yaml, which it extends, does not have.
format: 1
name: child
extends: profile.yaml
engines:
  sip: {peak_operations: {float16: 65 TFLOPS}, peak_bandwidth: 320 GB/s}
  scaler:
    accepts:
      resize: {dtypes: [uint8], max_reduction: 32}
  codec:
    kind: vcu
    units: 1
    accepts:
      decode: {codecs: [jpeg], codings: [baseline], subsamplings: [420, 444]}
costs:
  sip:
    threshold: {per_pixel: 1ns, range: {pixels: [100, 1000]}}
    infer: {variant: resnet50, precision: float16, per_item: 1ms}
dtypes:
  threshold: [float32]
