"""New actions, learnt from a few examples."""
