"""Sample rows and a model's outputs for them: `recording` stores them, and `replay` checks them."""
