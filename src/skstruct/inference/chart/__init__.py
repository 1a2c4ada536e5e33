"""Dynamic programs over a chart: segmentations, spans, alignments and projective trees."""
