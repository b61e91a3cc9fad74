"""What leaves the catalog: links, copies, clips, galleries, COCO data sets and drawings."""
