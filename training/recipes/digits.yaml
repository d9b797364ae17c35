# scikit-learn's bundled 8x8 digits: small enough to train and simulate in seconds.
data:
  name: digits
hidden: [32]
training:
  kl_weight: 0.05
