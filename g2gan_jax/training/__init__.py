"""The method: the step, its objectives, optimisers and EMA, augmentation, targets and the image buffer."""
