"""The discriminators, which tell real from fake (D_s) and name the domain (D_c)."""
