"""Arrays in, arrays out: convolutions, norms, pooling, padding masks and MS-SSIM."""
