"""What leaves the catalog: sidecars, data sets, links, galleries, clips and drawings."""
