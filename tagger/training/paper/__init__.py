"""Training the paper's model as the paper does."""
