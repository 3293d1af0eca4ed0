"""The networks and their losses: arrays in, arrays out."""
