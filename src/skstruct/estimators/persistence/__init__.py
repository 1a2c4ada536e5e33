"""Model files and pickles. Both hold what `schemas` lists."""
