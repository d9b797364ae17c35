# MNIST on 784-200-200-10, in formats that fit an XC7A35T with two multiplies a DSP48E1.
data:
  name: mnist
hidden: [200, 200]
training:
  epochs: 30
  batch_size: 256
  learning_rate: 0.007
  kl_weight: 0.05
  prior_sigma: 0.25  # wide, so that pixels which digits leave dark make the network unsure
  sparsity: 0.0003  # the hardware skips zeros, and the second layer's inputs would set its pace
  jitter: 1
quantization:
  layers:
    - {mu_bits: 4, sigma_bits: 2, sampled_bits: 7, activation_bits: 4}
    - {mu_bits: 4, sigma_bits: 2, sampled_bits: 7, activation_bits: 5}
    - {mu_bits: 6, sigma_bits: 2, activation_bits: 6}
