"""Files and their formats: pictures, tensors, grids, the run folder, and where they are stored."""
