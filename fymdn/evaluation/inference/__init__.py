"""Nested Gaussian inference with heavy tails and learned sizes. It knows no physics."""
