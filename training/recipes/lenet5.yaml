# MNIST on LeNet-5, Bayesian throughout, in formats that let a DSP48E1 do two multiplies.
data:
  name: mnist
convolutions:
  - {channels: 6, kernel: 5, padding: 2, pool: 2}
  - {channels: 16, kernel: 5, pool: 2}
hidden: [120, 84]
training:
  epochs: 25
  learning_rate: 0.004
  kl_weight: 0.05
  prior_sigma: 0.25
  jitter: 2
quantization:
  layers:
    - {mu_bits: 6, sigma_bits: 2, sampled_bits: 9, activation_bits: 4}
    - {mu_bits: 5, sigma_bits: 2, sampled_bits: 8, activation_bits: 5}
    - {mu_bits: 4, sigma_bits: 2, sampled_bits: 7, activation_bits: 5}
    - {mu_bits: 4, sigma_bits: 2, sampled_bits: 7, activation_bits: 5}
    - {mu_bits: 6, sigma_bits: 2, sampled_bits: 9, activation_bits: 6}
