"""Reports over the tables of every root in one place."""
