"""The `bayesrtl` command. Each of its commands is a few library calls."""
