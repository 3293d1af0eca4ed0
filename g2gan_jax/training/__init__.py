"""The train step, its state, and the loop around them."""
