"""Using a trained model. Nothing here imports the training code or tfds."""
