"""The "real or fake" study: pages for participants, and the score of their answers."""
