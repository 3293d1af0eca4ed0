"""`g2gan serve`: a model as a page in the browser."""
