"""A first Bayesian layer that is sampled from its mean and variance."""
