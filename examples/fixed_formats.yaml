# sensors.csv with every format fixed, so that each model trained from it suits the same bitstream.
#   bayesrtl train examples/fixed_formats.yaml --data . -o out
data:
  table: sensors.csv
  target: state
hidden: [16]
training:
  epochs: 20
  kl_weight: 0.1
quantization:
  layers:
    - {activation_bits: 8, mu_bits: 6, sigma_bits: 3, mu_shift: 2, sigma_shift: 0, signed: true}
    - {activation_bits: 8, mu_bits: 6, sigma_bits: 3, mu_shift: 2, sigma_shift: 0}
