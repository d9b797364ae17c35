# Made-up signals of two vibration sensors, from a machine with one of four faults or none.
data:
  name: vibration
convolutions:
  - {channels: 8, kernel: 9, stride: 2, batch_norm: true, pool: 2}
  - {channels: 16, kernel: 7, batch_norm: true, pool: global}
hidden: [16]
training:
  epochs: 20
  learning_rate: 0.01
  kl_weight: 0.1
quantization:
  least_bits: 7  # a global average leaves small values, which narrower formats would lose
