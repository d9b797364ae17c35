# CIFAR-10 on three convolutions. The first two are deterministic, and so run once for an image.
data:
  name: cifar10
  validation: 0.1
convolutions:
  - {channels: 32, padding: 1, batch_norm: true, pool: 2}
  - {channels: 48, padding: 1, batch_norm: true, pool: 2}
  - {channels: 64, padding: 1, batch_norm: true, pool: 2}
hidden: [64]
deterministic: [0, 1]
training:
  epochs: 15
  batch_size: 64
  learning_rate: 0.003
  kl_weight: 0.03
  jitter: 2
  flip: true
quantization:
  accuracy_tolerance: 0.01
  layers:
    - {mu_bits: 8, activation_bits: 6}
    - {mu_bits: 6, activation_bits: 6}
    - {mu_bits: 5, sigma_bits: 2, sampled_bits: 8, activation_bits: 6}
    - {mu_bits: 4, sigma_bits: 2, sampled_bits: 7, activation_bits: 6}
    - {mu_bits: 6, sigma_bits: 2, sampled_bits: 9, activation_bits: 6}
