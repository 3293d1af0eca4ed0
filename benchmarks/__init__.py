"""Speed comparisons with PyTorch. Run them from the checkout, as `python -m benchmarks.<name>`."""
