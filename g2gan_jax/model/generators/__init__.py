"""The generators, which serve as the translator G^t and as the reconstructor G^r."""
